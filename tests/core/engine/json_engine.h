/// An engine that stands in for one on another machine, to prove that nothing but plain data crosses.
#pragma once

#include "core/engine/local_engine.h"

namespace cairn::test {

/// Every request, row, result and error goes through JSON text, to and from a `LocalEngine`.
class JsonEngine final : public Engine {
public:
    void drop(HeldId id) noexcept override { far_.drop(id); }

private:
    void answer(AnyCall call, const Context& context) override;

    LocalEngine far_;
};

} // namespace cairn::test
