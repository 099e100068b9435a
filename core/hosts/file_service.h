/// The host's answers to calls about its files.
#pragma once

#include "core/engine/held_objects.h"

#include <nlohmann/json_fwd.hpp>

namespace cairn {

/// Safe from several threads. Its temporary places go with it.
class FileService {
public:
    std::string answer(std::string_view payload, const Context& context);
    void release(HeldId id) { places_.release(id); }

private:
    nlohmann::json write(const nlohmann::json& call, std::string_view data, const Context& context);

    HeldObjects places_;
};

} // namespace cairn
