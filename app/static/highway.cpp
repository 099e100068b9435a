// Neither Debian nor conda-forge has Highway as an archive. Of its library, Cairn needs only the choice of a target.
#include <hwy/targets.h>

namespace hwy {

std::int64_t SupportedTargets() { // NOLINT(readability-identifier-naming): the name is Highway's.
    std::int64_t targets = HWY_SCALAR | HWY_EMU128 | HWY_SSE2;
    if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("aes") || !__builtin_cpu_supports("pclmul"))
        return targets;
    targets |= HWY_SSSE3 | HWY_SSE4;
    if (__builtin_cpu_supports("x86-64-v3"))
        targets |= HWY_AVX2;
    if (__builtin_cpu_supports("x86-64-v4"))
        targets |= HWY_AVX3;
    return targets;
}

ChosenTarget& GetChosenTarget() { // NOLINT(readability-identifier-naming): the name is Highway's.
    static ChosenTarget chosen;
    return chosen;
}

} // namespace hwy
