#include "core/base/remedy.h"

namespace cairn {

std::string Note::joinedWith(const std::string& wordedAdvice) const {
    if (wordedAdvice.empty())
        return text;
    if (text.ends_with('.'))
        return text.substr(0, text.size() - 1) + "; " + wordedAdvice + '.';
    return text + "; " + wordedAdvice;
}

} // namespace cairn
