/// The zip of a Stable-Baselines3 agent, which holds a JSON file and several files of `torch.save`.
#pragma once

#include <string_view>

namespace cairn {

constexpr std::string_view agentZipName = "sb3";

/// The root has these two dicts, which split the member `data`, and a key for each `.pth` member.
constexpr std::string_view agentSettingsKey = "settings";
constexpr std::string_view agentProgressKey = "progress";

} // namespace cairn
