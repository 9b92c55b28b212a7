#pragma once

#include <millrace/adapter/driver.hpp>

/// Opens `table:PATH`: queues in one plain table of a SQLite file, a row for each message.
[[nodiscard]] millrace::Driver table_driver();
