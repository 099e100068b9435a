#include "tests/support/saves.h"

#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/ops/prune/prune.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "tests/support/torch_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn::test {
namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

void writeSave(const std::string& path, const Save& save) {
    static float serial = 0;
    TorchFile file;
    const auto values = [&] { return file.tensor(std::vector<float>(save.width, ++serial)); };
    const auto weights = [&] { return dict({{"fc.weight", values()}, {"fc.bias", values()}}); };
    const auto optimizer = [&]() -> Entries {
        const std::string state = "}(" + integer(0) + dict({{"exp_avg", values()}}) + "u";
        return {{"state", state}, {"param_groups", list({dict({{"lr", real(0.1)}, {"params", list({integer(0)})}})})}};
    };
    Entries root;
    switch (save.payload) {
    case Payload::Weights:
        if (save.numbers.empty())
            return file.write(path, weights());
        root = {{"state_dict", weights()}};
        break;
    case Payload::Resumable:
        root = {{"state_dict", weights()}, {"optimizer", dict(optimizer())}};
        break;
    case Payload::Optimizer:
        root = optimizer();
        break;
    case Payload::Scheduler:
        root = {{"gamma", real(0.5)}};
        break;
    case Payload::Batch:
        root = {{"x", values()}, {"y", values()}, {"weight", values()}};
        break;
    case Payload::BareTensor:
        return file.write(path, values());
    case Payload::Activations:
        root = {{"layer1.conv", values()}, {"layer2.conv", values()}};
        break;
    }
    for (const auto& [name, value] : save.numbers)
        root.emplace_back(name, real(value));
    file.write(path, dict(root));
}

} // namespace

void writeSaves(const std::string& folder, const std::vector<Save>& saves) {
    constexpr std::int64_t hour = 3600 * nanosecondsPerSecond;
    std::int64_t time = nowNs() - (48 + std::ssize(saves)) * hour;
    for (const Save& save : saves) {
        const std::string path = joinPath(folder, save.name);
        makeFolder(parentPath(path));
        writeSave(path, save);
        setModified(path, time += hour);
    }
}

std::vector<Save> numbered(const std::string& name, const std::vector<int>& numbers, Payload payload) {
    std::vector<Save> saves;
    saves.reserve(numbers.size());
    for (const int number : numbers)
        saves.push_back({replaced(name, "#", std::to_string(number)), payload});
    return saves;
}

std::string removedBy(const std::string& folder, const PruneRules& rules, const Frameworks& frameworks) {
    std::vector<std::string> paths;
    for (const Change& change : PruneSurvey(folder, frameworks).plan(rules, {}).transaction.changes) {
        if (!change.stage)
            paths.emplace_back(relativePath(change.target.path(), folder));
    }
    std::ranges::sort(paths, naturalLess);
    return fmt::format("{}", fmt::join(paths, " "));
}

std::vector<Doubt> doubtsOf(const std::string& folder, const PruneRules& rules) {
    return PruneSurvey(folder).plan(rules, {}).doubts();
}

} // namespace cairn::test
