# The benchmarks. Declare each with millrace_program(); see cmake/MillraceTargets.cmake.
