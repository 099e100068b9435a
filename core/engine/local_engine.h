/// The engine that does the work in this process.
#pragma once

#include "core/engine/engine.h"

namespace cairn {

class HeldObjects;
class OpenDocuments;

class LocalEngine final : public Engine {
public:
    LocalEngine();
    ~LocalEngine() override;

    void drop(HeldId id) noexcept override;

private:
    void answer(AnyCall call, const Context& context) override;

    std::shared_ptr<FileSystem> remotes_;
    std::unique_ptr<HeldObjects> held_;
    std::unique_ptr<OpenDocuments> documents_;
};

} // namespace cairn
