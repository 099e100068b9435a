#include "core/ops/prune/slim.h"

#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/formats/registry.h"
#include "core/ops/export/editing.h"
#include "core/runs/contents/contents.h"
#include "core/runs/naming/key_names.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

/// Null where there is nothing to drop. A plain pickle would come out in a container that its program cannot open.
std::shared_ptr<Document> withoutOptimizers(const std::string& path, const Context& context) {
    std::shared_ptr<Document> document = openForRewriting(path, context);
    return formatOf(*document).rewritesAsItself() && !dropOptimizers(*document).empty() ? document : nullptr;
}

/// NeMo's EMA and torchcontrib's SWA wrap the optimizer, and keep the only copy of their average in its state.
bool keepsAverageInOptimizer(const Part& part) {
    for (std::size_t i = 0; i < part.sections.size(); ++i) {
        const std::vector<std::string> parts = words(part.document->tensors[i].name);
        const auto has = [&](std::initializer_list<std::string_view> wanted) {
            return std::ranges::any_of(parts, [&](const std::string& word) { return isOneOf(word, wanted); });
        };
        const bool isInOptimizer =
            part.sections[i] == Section::Optimizer || namesOptimizer(parts.empty() ? "" : parts.front());
        if (isInOptimizer && has({"ema", "swa"}))
            return true;
    }
    return false;
}

void addRewrite(const std::string& path, bool isInFolder, Slimming& slimming, const Context& context) {
    Stamp stamp(path, context);
    const auto document = linkTarget(path) ? nullptr : withoutOptimizers(path, context);
    if (!document)
        return;
    slimming.newBytes += blueprintOf(*document, context).size();
    // The file is read again when its turn comes, so that a plan of thousands holds no documents.
    const auto stage = [path](const std::string& staged, const Context& applying) {
        const auto fresh = withoutOptimizers(path, applying);
        if (!fresh)
            throw Error(ErrorCode::Changed, "it changed after the plan was made, so plan again", path);
        requireChecksums(*fresh, applying.silent());
        blueprintOf(*fresh, applying).write(staged, applying);
        readDocument(staged, applying);
    };
    slimming.changes.push_back({std::move(stamp), stage, isInFolder});
}

} // namespace

Slimming planSlimming(const Checkpoint& checkpoint, const Frameworks& frameworks, const Context& context) {
    Slimming slimming;
    try {
        for (const CheckpointFile& file : checkpoint.files) {
            if (frameworks.isRankShare(file.path, checkpoint.family))
                return {{}, 0, "its optimizer state lies in files that Cairn does not rewrite"};
            if ((file.role == FileRole::Optimizer || file.role == FileRole::Whole) &&
                keepsAverageInOptimizer(
                    makePart(file.role, readDocument(file.path, context), frameworks, checkpoint.family)))
                return {{}, 0, "its optimizer's state holds averaged weights"};
            if (file.role == FileRole::Optimizer)
                slimming.changes.push_back({Stamp(file.path, context), {}, checkpoint.isFolder});
            else if (file.role == FileRole::Whole && folderFileNamed(fileName(file.path)).part != FolderPart::Index)
                addRewrite(file.path, checkpoint.isFolder, slimming, context);
        }
    } catch (const Error& error) {
        return {{}, 0, error.cause()};
    }
    if (slimming.changes.empty())
        slimming.refusal = "it has no optimizer state to drop";
    return slimming;
}

} // namespace cairn
