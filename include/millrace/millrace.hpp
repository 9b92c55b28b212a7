#pragma once

#include <millrace/bus.hpp>
#include <millrace/errors.hpp>
