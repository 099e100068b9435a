/// Read first wherever Clang meets LibTorch 1.13, which uses a std::vector before it has defined the elements. Clang
/// instantiates the constexpr vector of C++20 at once, so this keeps it from being constexpr.
#pragma once

#include <algorithm>
#include <memory>
#include <string>

#pragma push_macro("_GLIBCXX20_CONSTEXPR")
#undef _GLIBCXX20_CONSTEXPR
#define _GLIBCXX20_CONSTEXPR
#define __fill_a1 __fill_bits // Declared constexpr already, for std::vector<bool>.
#include <vector>
#undef __fill_a1
#pragma pop_macro("_GLIBCXX20_CONSTEXPR")
