/// PEFT's adapters. It has no runs of its own, since they lie in the checkpoints of other trainers.
#include "core/runs/framework.h"

namespace cairn {

Framework peftFramework() {
    constexpr std::string_view settings = "adapter_config.json";
    Framework peft{"peft"};
    peft.isBorrowedFrom = true;
    peft.files = {{.pattern = "adapter_model", .role = FileRole::Weights, .isStem = true},
                  {.pattern = settings, .hasSettings = true}};
    peft.adapter = {{"adapter_model.safetensors", "adapter_model.bin"}, settings, "base_model_name_or_path"};
    return peft;
}

} // namespace cairn
