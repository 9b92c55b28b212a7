#pragma once

#include "harness/report.hpp"
#include "harness/settings.hpp"

/// The parts of the `streams` case. Each adds its rows.
namespace bench::streams {

void measure_rates(const Settings& settings, BackEnd back_end, Report& report);
void measure_million(const Settings& settings, BackEnd back_end, Report& report);
void measure_one_stream(const Settings& settings, BackEnd back_end, Report& report);

}  // namespace bench::streams
