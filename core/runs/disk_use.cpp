#include "core/runs/disk_use.h"

#include <numeric>
#include <set>

namespace cairn {
namespace {

/// Weights go first, so that they keep a storage that they share with anything else.
constexpr std::array claimants{Section::Weights, Section::Ema, Section::Optimizer};

std::uint64_t& bytesOf(SectionBytes& bytes, Section section) {
    return bytes.at(static_cast<std::size_t>(section));
}

template <class Visit>
void forEachStorage(const Tensor& tensor, Visit visit) {
    if (tensor.packing != nullptr) {
        std::ranges::for_each(tensor.packing->stored, visit);
    } else if (tensor.storage != nullptr && tensor.quantization == nullptr) {
        visit(tensor.storage);
    } else {
        for (const Tensor* dense : tensor.denseParts())
            visit(dense->storage);
    }
}

} // namespace

SectionBytes measureSections(const Checkpoint& checkpoint, const Contents& contents) {
    struct SharedUse {
        const Storage* storage;
        std::ptrdiff_t claimant;
        auto operator<=>(const SharedUse&) const = default;
    };
    std::vector<SharedUse> uses;
    for (const Part* file : contents.files()) {
        const Part& part = *file;
        for (std::size_t i = 0; i < part.sections.size(); ++i) {
            const Tensor& tensor = *part.document->tensors[i].tensor;
            const auto claimant = std::ranges::find(claimants, part.sections[i]) - claimants.begin();
            if (claimant == std::ssize(claimants))
                continue;
            forEachStorage(tensor, [&](const Storage* bytes) { uses.push_back({&bytes->resolved(), claimant}); });
        }
    }
    std::ranges::sort(uses);
    SectionBytes bytes{};
    std::uint64_t left = 0;
    for (const CheckpointFile& file : checkpoint.files)
        left += file.bytes;
    for (std::size_t i = 0; i < uses.size(); ++i) {
        if (i > 0 && uses[i].storage == uses[i - 1].storage)
            continue;
        // Compressed tensors are larger than their file.
        const std::uint64_t size = std::min(left, uses[i].storage->available());
        bytesOf(bytes, claimants.at(uses[i].claimant)) += size;
        left -= size;
    }
    bytesOf(bytes, Section::Other) = left;
    return bytes;
}

void findHardLinks(Run& run) {
    std::set<FileId> seen;
    for (Checkpoint& checkpoint : run.checkpoints) {
        checkpoint.sharedBytes = 0;
        for (const CheckpointFile& file : checkpoint.files) {
            if (checkpoint.linkTarget.empty() && file.id != FileId() && !seen.insert(file.id).second)
                checkpoint.sharedBytes += file.bytes;
        }
    }
}

SectionBytes sectionBytesOf(const Run& run) {
    SectionBytes total{};
    for (const Checkpoint& checkpoint : run.checkpoints) {
        SectionBytes own = checkpoint.sectionBytes;
        std::uint64_t shared = checkpoint.sharedBytes;
        for (std::uint64_t& bytes : own) {
            const std::uint64_t taken = std::min(shared, bytes);
            bytes -= taken;
            shared -= taken;
        }
        addTo(total, own);
    }
    for (const Dump& dump : run.dumps)
        bytesOf(total, dump.kind.ends_with("weights") ? Section::Weights : Section::Other) += dump.bytes;
    return total;
}

void addTo(SectionBytes& total, const SectionBytes& more) {
    std::ranges::transform(total, more, total.begin(), std::plus());
}

std::uint64_t sumOf(const SectionBytes& bytes) {
    return std::accumulate(bytes.begin(), bytes.end(), std::uint64_t{0});
}

} // namespace cairn
