/// PEFT's adapters. It has no runs of its own, since they lie in the checkpoints of other trainers.
#include "core/base/text.h"
#include "core/frameworks/lora/lora.h"
#include "core/runs/contents/contents.h"
#include "core/runs/framework.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

/// The adapter called "default" lies at the top, and is the one that loads. Any other has a subfolder.
void setAsideNamedAdapters(const Checkpoint& /*checkpoint*/, Contents& contents) {
    const auto isAdapter = [](const Part& part) { return fileName(part.name).starts_with("adapter_model"); };
    const auto isDefault = [&](const Part& part) { return isAdapter(part) && !contains(part.name, "/"); };
    if (std::ranges::none_of(contents.parts, isDefault))
        return;
    for (Part& part : contents.parts) {
        if (isAdapter(part) && !isDefault(part))
            part.use = Use::Aside;
    }
}

} // namespace

Framework peftFramework() {
    constexpr std::string_view settings = "adapter_config.json";
    Framework peft{"peft"};
    peft.isBorrowedFrom = true;
    peft.files = {{.pattern = "adapter_model", .role = FileRole::Weights, .isStem = true},
                  {.pattern = settings, .hasSettings = true}};
    peft.reviewContents = setAsideNamedAdapters;
    peft.adapter = {
        {"adapter_model.safetensors", "adapter_model.bin"}, settings, "base_model_name_or_path", summarizeAdapter};
    return peft;
}

} // namespace cairn
