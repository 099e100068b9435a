#include "core/base/limits.h"

#include "core/base/error.h"

namespace cairn::limits {

void throwTooDeep() {
    throw Error(ErrorCode::Limit, "its values nest deeper than the limit of 1,000 levels");
}

void throwTooManyObjects() {
    throw Error(ErrorCode::Limit, "it holds more than the limit of 10,000,000 objects");
}

void throwTooManyDimensions() {
    throw Error(ErrorCode::Limit, "a tensor has more than the limit of 64 dimensions");
}

void throwNameTooLong() {
    throw Error(ErrorCode::Limit, "a name is longer than the limit of 1 MiB");
}

void throwTooMuchOverlap() {
    throw Error(ErrorCode::Limit, "a view that overlaps itself has more than the limit of 2^28 elements");
}

} // namespace cairn::limits
