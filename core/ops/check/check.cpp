#include "core/ops/check/check.h"

#include "core/analysis/integrity.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/base/threads/parallel.h"
#include "core/document/json_value.h"
#include "core/document/packing.h"
#include "core/formats/packed/packed_weights.h"
#include "core/formats/pickle/pickle_safety.h"
#include "core/formats/read_document.h"
#include "core/formats/registry.h"
#include "core/frameworks/registry.h"
#include "core/ops/check/remembering.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/contents/details.h"
#include "core/runs/contents/optimizer_slots.h"
#include "core/runs/ranking/ranking.h"
#include "core/storage/network.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <map>
#include <set>

namespace cairn {
namespace {

/// With more bad tensors than this, the NaN has already spread.
constexpr std::size_t mostTraceableTensors = 3;

std::string describeCounts(const Integrity::NonFinite& found, std::int64_t elements) {
    std::vector<std::string> counts;
    if (found.nan > 0)
        counts.push_back(formatCount(found.nan) + " NaN");
    if (found.inf > 0)
        counts.push_back(formatCount(found.inf) + " Inf");
    return fmt::format("{} among {}", fmt::join(counts, " and "),
                       formatCount(static_cast<std::size_t>(elements), "value"));
}

std::string namesInBrief(std::span<const std::string_view> names) {
    constexpr std::size_t mostShown = 8;
    std::vector<std::string> shown;
    for (const std::string_view name : names.first(std::min(names.size(), mostShown)))
        shown.push_back(shortened(name, 200));
    if (shown.size() < names.size())
        shown.push_back(fmt::format("and {} more", names.size() - shown.size()));
    return fmt::format("{}", fmt::join(shown, ", "));
}

bool isSameVersion(const FileInfo& a, const FileInfo& b) {
    return a.size == b.size && a.modifiedNs == b.modifiedNs;
}

/// Whether a trainer has rotated it away since it was listed, or has begun to.
bool wasRemoved(const Checkpoint& checkpoint, const Context& context) {
    const auto isGone = [&](const CheckpointFile& file) { return file.bytes > 0 && !entryInfo(file.path, context); };
    return !entryInfo(checkpoint.path, context) || std::ranges::any_of(checkpoint.files, isGone);
}

void requireSoundJson(const std::string& path, const Context& context) try {
    std::string bytes = readWholeFile(path, limits::jsonBytes, context);
    // Cairn reads past zeros, but the trainer would not.
    const bool hasZeros = contains(bytes, std::string_view("\0\0\0\0", 4));
    Arena arena;
    parseJson(normalizedText(std::move(bytes)), arena);
    if (hasZeros)
        throwCorrupt("part of it is zeros, as after a crash during writing");
} catch (const Error& error) {
    throw error.at(path);
}

class CheckpointChecker {
public:
    CheckpointChecker(const Checkpoint& checkpoint, const VerdictMemory* memory, const Context& context)
        : checkpoint_(checkpoint), memory_(memory), context_(context),
          contents_(openContents(checkpoint, allFrameworks(), context.silent())) {
        if (memory == nullptr)
            return;
        for (const FileDigest& earlier : memory->digestsOf(checkpoint))
            earlierDigests_.emplace(earlier.name, earlier);
    }

    Verdict run() {
        verdict_.path = checkpoint_.path;
        for (const LocatedProblem& found : contents_.problems)
            add(found.path, {}, found.problem.kind, found.problem.message);
        if (contents_.problems.empty() && checkpoint_.problem)
            add(checkpoint_.path, {}, checkpoint_.problem->kind, checkpoint_.problem->message);
        // A joined part's bytes are those of the ranks' files.
        for (const Part* part : contents_.files())
            checkPart(*part);
        checkStateFile();
        for (const Part& part : contents_.parts)
            noteUnchecked(part);
        for (const UnreadFile& file : contents_.unread)
            verdict_.remarks.push_back(file.name + " was not checked: " + file.cause);
        if (std::string lack = describeLackToResume(checkpoint_, contents_, allFrameworks()); !lack.empty())
            verdict_.remarks.push_back(std::move(lack));
        if (!verdict_.isSound())
            verdict_.whyUnchecked = findExcuse();
        std::ranges::sort(verdict_.refusedClasses);
        verdict_.refusedClasses.erase(std::unique(verdict_.refusedClasses.begin(), verdict_.refusedClasses.end()),
                                      verdict_.refusedClasses.end());
        return std::move(verdict_);
    }

private:
    void add(const std::string& path, std::string_view tensor, ProblemKind kind, std::string message) {
        verdict_.findings.push_back({path, std::string(tensor), kind, std::move(message)});
        verdict_.hasOnlyChanged = false;
    }

    /// Why the findings say nothing against the checkpoint, or "".
    std::string findExcuse() const try {
        if (wasRemoved(checkpoint_, context_))
            return "it was removed during the check";
        const auto wasRewritten = [&](const Part* part) {
            return !isSameVersion(part->document->file, fileInfo(part->document->path, context_));
        };
        if (std::ranges::any_of(contents_.files(), wasRewritten))
            return "it was rewritten during the check";
        const auto isOfUnreadFormat = [&](const Finding& finding) {
            return finding.kind == ProblemKind::Unsupported && isUnreadFormat(finding.path, context_);
        };
        if (std::ranges::all_of(verdict_.findings, isOfUnreadFormat))
            return verdict_.findings.front().describeWithin(checkpoint_.path);
        return {};
    } catch (const Error&) {
        return {};
    }

    /// A scan may have read only its ends.
    void checkStateFile() try {
        for (const Framework* framework : allFrameworks().conventionsFor(checkpoint_.family)) {
            if (const std::string path = checkpoint_.fileNamed(framework->stateFile);
                verdict_.isSound() && path.ends_with(".json"))
                requireSoundJson(path, context_);
        }
    } catch (const Error& error) {
        add(error.path(), {}, Problem::from(error).kind, error.cause());
    }

    void noteUnchecked(const Part& part) {
        for (const UnreadTensor& unread : part.document->unread)
            verdict_.remarks.push_back(shortened(unread.name, 200) + " was not checked: " + unread.cause);
        std::map<std::string_view, std::size_t> undecoded;
        for (const NamedTensor& named : part.document->tensors) {
            if (isUndecoded(*named.tensor))
                ++undecoded[storedTypeName(*named.tensor)];
        }
        for (const auto& [type, count] : undecoded)
            verdict_.remarks.push_back(fmt::format("the values of {} of {} were not checked: Cairn does not decode it",
                                                   formatCount(count, "tensor"), type));
        std::vector<std::string_view> leftovers;
        leftovers.reserve(part.leftovers.size());
        for (const std::size_t index : part.leftovers)
            leftovers.push_back(part.document->tensors[index].name);
        if (!leftovers.empty())
            verdict_.remarks.push_back(fmt::format("{} holds leftovers that the index does not place there: {}",
                                                   part.name, namesInBrief(leftovers)));
    }

    void checkPart(const Part& part) try {
        const Document& document = *part.document;
        const auto report = [&](Progress progress) { context_.report(done_ + progress.done, 0); };
        const Digesting digesting = memory_ != nullptr ? Digesting::WithoutChecksums : Digesting::No;
        const Integrity integrity = verify(document, context_.reportingTo(report), digesting);
        for (const auto& [path, crc] : integrity.fileCrcs)
            compareDigest(path, crc, document);
        if (memory_ != nullptr && !integrity.hasChecksums && integrity.badRecords.empty())
            digestFilesBelow(document);
        done_ += document.file.size;
        verdict_.hasChecksums = verdict_.hasChecksums || (integrity.hasChecksums && part.role != FileRole::State &&
                                                          part.role != FileRole::Optimizer);
        const auto lost = Problem::in(document);
        for (const NamedTensor& named : document.tensors) {
            if (lost && !named.tensor->isIntact())
                add(document.path, named.name, lost->kind, "its data is lost");
        }
        for (const Integrity::BadRecord& record : integrity.badRecords)
            addBadRecord(document, record);
        // Bookkeeping may be infinite. The scores of callbacks so often are that they get no remark.
        std::vector<std::string_view> excused;
        for (const Integrity::NonFinite& found : integrity.nonFinite) {
            const std::string_view name = document.tensors[found.tensor].name;
            if (part.sections[found.tensor] != Section::Other)
                addNonFinite(part, found);
            else if (!part.dialect.isInCallback(name) || !document.tensors[found.tensor].tensor->shape.empty())
                excused.push_back(name);
        }
        if (!excused.empty())
            verdict_.remarks.push_back("NaN or Inf outside the model and its optimizer, in " + namesInBrief(excused));
        checkPickle(document);
    } catch (const Error& error) {
        add(part.document->path, {}, ProblemKind::Unreadable, error.cause());
    }

    /// The tensors of a document that is a folder may be compressed in its files, and so give no digest as they are
    /// read.
    void digestFilesBelow(const Document& document) {
        const bool isIndex = folderFileNamed(fileName(document.path)).part == FolderPart::Index;
        const std::string folder = joinPath(isIndex ? parentPath(document.path) : document.path, "");
        for (const CheckpointFile& file : checkpoint_.files) {
            if (file.path.starts_with(folder) && !digested_.contains(file.path))
                compareDigest(file.path, crcOfFile(file.path, context_), document);
        }
    }

    void compareDigest(const std::string& path, std::uint32_t crc, const Document& document) {
        const FileInfo now = fileInfo(path, context_);
        if (path == document.path ? !isSameVersion(now, document.file) : now.modifiedNs > checkpoint_.modifiedNs)
            return;
        const FileDigest digest{std::string(relativePath(path, parentPath(checkpoint_.path))), now, crc};
        digested_.insert(path);
        for (auto [found, end] = earlierDigests_.equal_range(digest.name); found != end; ++found) {
            const FileDigest& earlier = found->second;
            if (!earlier.isOfSameVersion(digest) || earlier.crc == crc)
                continue;
            const bool hadNoOtherFault = verdict_.isSound() || verdict_.hasOnlyChanged;
            add(path, {}, ProblemKind::Checksum,
                "its bytes differ from those of an earlier check, though its size and time are the same");
            verdict_.hasOnlyChanged = hadNoOtherFault;
        }
        verdict_.digests.push_back(digest);
    }

    void addBadRecord(const Document& document, const Integrity::BadRecord& record) {
        const ProblemKind kind = record.cause.empty() ? ProblemKind::Checksum : ProblemKind::Corrupt;
        for (const std::size_t index : record.tensors)
            add(document.path, document.tensors[index].name, kind,
                record.cause.empty() ? "its data fails its CRC checksum" : record.cause);
        const bool isReported =
            record.name == "data.pkl" && document.fault && document.fault->kind == FaultKind::Checksum;
        if (record.tensors.empty() && !isReported)
            add(document.path, {}, kind,
                shortened(record.name, 200) + (record.cause.empty() ? " fails its CRC checksum" : ": " + record.cause));
    }

    /// For sharded training, bitsandbytes types its packed bytes as floats, some of which look like NaN.
    bool holdsNibbles(const Tensor& tensor) {
        if (!packedWeights_) {
            std::vector<NamedTensor> all;
            for (const Part* part : contents_.files())
                all.insert(all.end(), part->document->tensors.begin(), part->document->tensors.end());
            packedWeights_ = findPackedWeights(all);
        }
        return std::ranges::any_of(*packedWeights_, [&](const PackedWeight& weight) {
            return weight.scheme == PackingScheme::Bitsandbytes && weight.codes == &tensor;
        });
    }

    void addNonFinite(const Part& part, const Integrity::NonFinite& found) {
        const NamedTensor& named = part.document->tensors[found.tensor];
        const Section section = part.sections[found.tensor];
        if ((found.nan == 0 && mayBeInfinite(named.name)) || holdsNibbles(*named.tensor))
            return;
        std::string message = describeCounts(found, named.tensor->elementCount);
        if (section == Section::Optimizer) {
            if (!slotNames_)
                slotNames_ = nameOptimizerSlots(contents_);
            if (const auto parameter = slotNames_->find(named.tensor); parameter != slotNames_->end())
                message += ", in the optimizer state of " + parameter->second;
        }
        add(part.document->path, named.name, ProblemKind::NonFinite, std::move(message));
    }

    void checkPickle(const Document& document) {
        for (const std::string_view global : document.globals) {
            if (runsCommands(global))
                add(document.path, {}, ProblemKind::Unsafe,
                    fmt::format("loading it without weights_only=True would call {}, which can run a command", global));
        }
        if (!document.refusedForm.empty())
            verdict_.refusedForm = document.refusedForm;
        if (!formatOf(document).isPickled())
            return;
        for (const std::string_view global : refusedGlobals(document))
            verdict_.refusedClasses.emplace_back(global);
        if (document.refusedForm.empty() && document.pickleProtocol != 2 && document.pickleProtocol != 3)
            verdict_.refusedForm = document.pickleProtocol < 0
                                       ? "pickle protocol 0 or 1"
                                       : fmt::format("pickle protocol {}", document.pickleProtocol);
    }

    const Checkpoint& checkpoint_;
    const VerdictMemory* memory_; ///< Null for a dump, of which nothing is remembered.
    const Context& context_;
    Contents contents_;
    Verdict verdict_;
    std::multimap<std::string, FileDigest> earlierDigests_; ///< By their names.
    std::set<std::string> digested_;
    std::optional<std::unordered_map<const Tensor*, std::string>> slotNames_;
    std::optional<std::vector<PackedWeight>> packedWeights_;
    std::uint64_t done_ = 0;
};

std::optional<Divergence> findDivergence(const RunCheck& check) {
    std::string lastGood;
    for (const Verdict& verdict : check.verdicts) {
        Divergence divergence{verdict.path, {}, {}};
        for (const Finding& finding : verdict.findings) {
            if (finding.kind == ProblemKind::NonFinite)
                divergence.tensors.push_back(finding.tensor);
        }
        if (verdict.isSound())
            lastGood = fileName(verdict.path);
        if (divergence.tensors.empty() || !verdict.isFaulty() || check.run->find(verdict.path) == nullptr)
            continue;
        divergence.message = !lastGood.empty()
                                 ? "the first checkpoint with NaN or Inf; " + lastGood + " is clean before it. "
                                 : "the first checkpoint with NaN or Inf; none is clean before it. ";
        if (divergence.tensors.size() > mostTraceableTensors)
            divergence.message +=
                formatCount(divergence.tensors.size(), "tensor") + " went bad at once, so the origin is unknown";
        else
            divergence.message += fmt::format("It starts in {}", fmt::join(divergence.tensors, ", "));
        return divergence;
    }
    return std::nullopt;
}

Verdict checkWith(const Checkpoint& checkpoint, const VerdictMemory* memory, const Context& context) {
    if (checkpoint.status() != Status::Link)
        return CheckpointChecker(checkpoint, memory, context).run();
    Verdict verdict{checkpoint.path, {}, {}, {}, false};
    if (checkpoint.problem)
        verdict.findings.push_back({checkpoint.path, {}, checkpoint.problem->kind, checkpoint.problem->message});
    return verdict;
}

} // namespace

bool mayBeInfinite(std::string_view tensorName) {
    const std::string_view leaf = tensorName.substr(tensorName.rfind('.') + 1);
    return contains(leaf, "mask") || isOneOf(leaf, {"min_val", "max_val", "min_vals", "max_vals"});
}

Verdict checkCheckpoint(const Checkpoint& checkpoint, const Context& context) {
    const VerdictMemory memory(parentPath(checkpoint.path), context);
    return checkWith(checkpoint, &memory, context);
}

void conclude(RunCheck& check) {
    check.divergence = findDivergence(check);
    std::set<std::string_view> sound;
    for (const Verdict& verdict : check.verdicts) {
        if (verdict.isSound())
            sound.insert(verdict.path);
    }
    std::vector<const Checkpoint*> candidates = resumeCandidates(*check.run);
    std::erase_if(candidates, [&](const Checkpoint* candidate) { return !sound.contains(candidate->path); });
    check.resumeDoubt = doubtOfLatest(*check.run, candidates);
    if (!candidates.empty() && !check.resumeDoubt)
        check.resumeFrom = candidates.front()->path;
}

bool isCheckedItself(const Checkpoint& checkpoint) {
    return checkpoint.status() != Status::Link || checkpoint.problem;
}

std::vector<RunCheck> checkRuns(std::span<const RunPtr> runs, const Context& context,
                                const std::set<std::string>* only) {
    const auto isWanted = [&](const std::string& path) { return only == nullptr || only->contains(path); };
    struct Item {
        Verdict* verdict;
        const Checkpoint* checkpoint;
        const Dump* dump;
        std::uint64_t bytes;
    };
    std::vector<RunCheck> checks(runs.size());
    std::vector<Item> items;
    std::uint64_t total = 0;
    FullRead read(context);
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const Run& run = *(checks[i].run = runs[i]);
        checks[i].verdicts.reserve(run.checkpoints.size() + run.dumps.size());
        for (const Checkpoint& checkpoint : run.checkpoints) {
            if (isCheckedItself(checkpoint) && isWanted(checkpoint.path))
                items.push_back({&checks[i].verdicts.emplace_back(), &checkpoint, nullptr, checkpoint.bytes});
        }
        for (const Dump& dump : run.dumps) {
            if (isWanted(dump.path))
                items.push_back({&checks[i].verdicts.emplace_back(), nullptr, &dump, dump.bytes});
        }
    }
    for (const Item& item : items) {
        total += item.bytes;
        read.add(item.dump != nullptr ? item.dump->path : item.checkpoint->path, item.bytes);
    }
    read.announce();
    // A checkpoint that could not be fetched is neither sound nor damaged.
    const NetworkCheck network(context);

    const CheckMemories memories(runs, context);
    std::atomic<std::uint64_t> done = 0;
    const auto checkItem = [&](const Item& item) {
        const Context own = context.reportingTo(
            [&](Progress progress) { context.report(std::min(total, done + progress.done), total); });
        if (item.dump != nullptr)
            *item.verdict = checkWith(asCheckpoint(*item.dump), nullptr, own);
        else
            *item.verdict = checkWith(*item.checkpoint, &memories.of(*item.checkpoint), own);
        context.report(done += item.bytes, total);
    };
    const auto firstLarge =
        std::partition(items.begin(), items.end(), [](const Item& item) { return item.bytes < smallItemBytes; });
    try {
        parallelFor(static_cast<std::size_t>(firstLarge - items.begin()),
                    [&](std::size_t i, std::size_t) { checkItem(items[i]); });
        std::for_each(firstLarge, items.end(), checkItem);
    } catch (const Cancelled&) {
        // Hours of reading are not lost to a stop.
        if (!std::ranges::any_of(runs, [&](const RunPtr& run) { return capabilitiesOf(run->path, context).isSlow; }))
            CheckMemories::remember(checks, context.unstoppable());
        throw;
    }

    network.requireNoOutage();
    CheckMemories::remember(checks, context);
    std::ranges::for_each(checks, conclude);
    return checks;
}

} // namespace cairn
