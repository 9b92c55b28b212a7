#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>
#include <utility>

namespace millrace::test {

/// Checks a RapidCheck property with a fixed seed, so that every run tries the same cases.
template <class Property>
void check_property(Property&& property, int cases = 100) {
    const auto result = rc::detail::checkTestable(std::forward<Property>(property), rc::detail::TestMetadata{},
                                                  rc::detail::TestParams{.seed = 1, .maxSuccess = cases});
    std::ostringstream report;
    rc::detail::printResultMessage(result, report);
    EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << report.str();
}

}  // namespace millrace::test
