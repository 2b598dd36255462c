// Tells which builds of the core this processor can run. It is compiled for the baseline.
#include <pybind11/pybind11.h>

#if defined(BEAMSTEP_HAS_LEVELS) && defined(_MSC_VER)
#include <immintrin.h>
#include <intrin.h>
#endif

namespace {

struct Support {
  bool avx2 = false;
  bool avx512 = false;
};

// A level needs both its instructions, and a system that saves its registers.
Support detect() {
#if !defined(BEAMSTEP_HAS_LEVELS)
  return {};
#elif defined(_MSC_VER)
  int basic[4];
  int extended[4];
  __cpuid(basic, 1);
  __cpuidex(extended, 7, 0);
  const auto all = [](unsigned long long value, unsigned long long bits) {
    return (value & bits) == bits;
  };
  if (!all(basic[2], 0x18001000)) return {};  // AVX, OSXSAVE, FMA
  const unsigned long long saved = _xgetbv(0);
  const bool avx2 = all(saved, 0x6) && all(extended[1], 0x128);             // BMI2, AVX2, BMI1
  return {avx2, avx2 && all(saved, 0xe0) && all(extended[1], 0xd0030000)};  // VL, BW, CD, DQ, F
#else
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  return {avx2, avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512vl")};
#endif
}

}  // namespace

PYBIND11_MODULE(_probe, module) {
  module.def("usable_levels", [] {
    const Support support = detect();
    pybind11::list levels;
    for (const pybind11::handle built : pybind11::str(BEAMSTEP_BUILT_LEVELS).attr("split")()) {
      const auto level = built.cast<std::string>();
      if (level == "baseline" || (level == "avx2" ? support.avx2 : support.avx512)) {
        levels.append(built);
      }
    }
    return levels;
  });
}
