#include "core/formats/stablebaselines/agent_zip.h"

#include "core/base/checksum.h"
#include "core/base/text.h"
#include "core/containers/text_codes.h"
#include "core/document/json_value.h"
#include "core/formats/pickle/pickle.h"
#include "core/formats/pickle/pickle_python.h"
#include "core/formats/python_snippet.h"
#include "core/formats/torch/torch_containers.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::string_view dataMember = "data";
constexpr std::string_view versionMember = "_stable_baselines3_version";
constexpr std::string_view torchSuffix = ".pth";
constexpr std::size_t mostMembers = 1000;

/// A zip that was packed again by hand may start with any of its members.
bool recognises(const Sample& sample) {
    constexpr std::size_t nameOffset = 30;
    if (!startsLikeZip(sample.head) || sample.head.size() <= nameOffset)
        return false;
    const std::string_view first = sample.head.substr(nameOffset, loadLittle<std::uint16_t>(sample.head, 26));
    return isOneOf(first, {dataMember, versionMember, "policy.pth", "policy.optimizer.pth", "pytorch_variables.pth",
                           "actor.optimizer.pth"});
}

/// With its dot, "policy.optimizer" would lie inside "policy".
std::string keyOf(std::string_view member) {
    std::string key(member.substr(0, member.size() - torchSuffix.size()));
    std::ranges::replace(key, '.', '_');
    return key;
}

bool isProgress(std::string_view key) {
    return key.starts_with('_') ||
           isOneOf(key, {"num_timesteps", "start_time", "exploration_rate", "ep_info_buffer", "ep_success_buffer"});
}

class AgentReader {
public:
    explicit AgentReader(const FormatInput& input) : input_(input), root_(makeContainer(input.arena(), Kind::Dict)) {}

    Value read() {
        const std::vector<ZipEntry> members = listMembers();
        const auto isTorchFile = [](const ZipEntry& member) { return member.name.ends_with(torchSuffix); };
        if (std::ranges::none_of(members, isTorchFile)) {
            if (input_.document.fault)
                throw Error(ErrorCode::Truncated, "truncated before its policy; no tensors survive");
            throw Error(ErrorCode::UnknownFormat, "a zip archive that holds no checkpoint of its own; unpack it first");
        }
        for (const ZipEntry& member : members)
            add(member);
        if (root_["policy"].isNone())
            input_.noteFault(FaultKind::MissingData, "it lacks policy.pth");
        input_.document.refusedForm = "an agent's zip, whose own loader runs the pickles in its data";
        return root_;
    }

private:
    std::vector<ZipEntry> listMembers() const {
        const SourcePtr source = input_.open();
        auto members = readZipDirectory(*source);
        if (!members) {
            input_.noteFault(FaultKind::Truncated, "truncated");
            members.emplace();
            ZipWalker walker(*source);
            // The header of a member that is still being written gives its size as 0.
            for (auto member = walker.next(); member && member->location.size > 0; member = walker.next())
                members->push_back(std::move(*member));
        }
        if (members->size() > mostMembers)
            throw Error(ErrorCode::UnknownFormat, "a zip archive that holds no checkpoint of its own; unpack it first");
        return std::move(*members);
    }

    void add(const ZipEntry& member) {
        Arena& arena = input_.arena();
        const auto* bytes = arena.make<ZipMemberStorage>(input_.bytes, member.location, true);
        input_.document.checksummed.push_back({arena.copy(member.name), bytes});
        if (member.name == dataMember)
            addData(*bytes);
        else if (member.name == versionMember)
            addEntry(arena, root_, versionMember, makeString(arena, trimmed(textOf(*bytes))));
        else if (member.name.ends_with(torchSuffix))
            addEntry(arena, root_, arena.copy(keyOf(member.name)), readTorchFile(input_.inner(*bytes)));
    }

    static Value readTorchFile(const FormatInput& inner) {
        constexpr std::uint64_t signatureBytes = 32;
        const std::string head = inner.open()->readString(0, std::min(signatureBytes, inner.bytes.size()));
        if (startsLikeLegacyTorch(head))
            return readLegacyTorch(inner);
        if (!startsLikeZip(head))
            throwCorrupt("one of its .pth members is no file of torch.save");
        return readTorchZip(inner);
    }

    std::string textOf(const Storage& bytes) const {
        if (bytes.size() > limits::jsonBytes)
            throw Error(ErrorCode::Limit, "its data is larger than the limit of 256 MiB");
        return input_.cache.open(bytes)->readString(0, bytes.size());
    }

    void addData(const Storage& bytes) {
        const std::string text = textOf(bytes);
        if (crc32Of(text) != bytes.checksum())
            return input_.noteFault(FaultKind::Checksum, "its data fails its checksum");
        Arena& arena = input_.arena();
        const Value settings = makeContainer(arena, Kind::Dict);
        const Value progress = makeContainer(arena, Kind::Dict);
        for (const Entry& entry : parseJson(text, arena).entries()) {
            const std::string_view key = entry.key.string();
            addEntry(arena, isProgress(key) ? progress : settings, key, withoutPickle(entry.value));
        }
        addEntry(arena, root_, agentSettingsKey, settings);
        addEntry(arena, root_, agentProgressKey, progress);
    }

    /// What JSON cannot hold is pickled, and has its type and its attributes as text beside it.
    Value withoutPickle(Value value) const {
        const std::string_view pickled = value[":serialized:"].string();
        if (pickled.empty())
            return value;
        noteGlobals(pickled);
        const Value attributes = makeContainer(input_.arena(), Kind::Dict);
        for (const Entry& entry : value.entries()) {
            const std::string_view key = entry.key.string();
            // The address of a function differs from run to run.
            if (!key.starts_with(':') && !key.starts_with('_') && !contains(entry.value.string(), " at 0x"))
                addEntry(input_.arena(), attributes, key, entry.value);
        }
        if (!attributes.entries().empty())
            return attributes;
        return value["__module__"].isNone() ? value[":type:"] : value["__module__"];
    }

    /// Loading the agent calls whatever these pickles name, so a check has to know of it.
    void noteGlobals(std::string_view base64) const {
        Arena& arena = input_.arena();
        const int protocol = input_.document.pickleProtocol;
        try {
            readPlainPickle(input_.inner(*arena.make<MemoryStorage>(arena.copy(decodeBase64(base64)))));
        } catch (const Error& error) {
            input_.noteFault(FaultKind::MissingData, "a pickle in its data cannot be read: " + error.cause());
        }
        input_.document.pickleProtocol = protocol;
    }

    const FormatInput& input_;
    Value root_;
};

Value read(const FormatInput& input) {
    return AgentReader(input).read();
}

std::string python(const PythonLoad& load) {
    const std::string_view name = load.tensor.named.name;
    const std::string_view key = name.substr(0, name.find('.'));
    const auto& records = load.tensor.document->checksummed;
    const auto member = std::ranges::find_if(
        records, [&](const Record& record) { return record.name.ends_with(torchSuffix) && keyOf(record.name) == key; });
    if (member == records.end())
        throw Error(ErrorCode::Unsupported, "it lies in none of the zip's .pth members");
    const std::string call =
        fmt::format("{{{}: torch.load(zipfile.ZipFile({}).open({}), map_location=\"cpu\", weights_only=True)}}",
                    pythonLiteral(key), load.path, pythonLiteral(member->name));
    return "import zipfile\n" + pythonForPickle(load.tensor, "torch", call, true);
}

/// The records inside a member have checksums of their own, which say which of its tensors are damaged.
bool isDispensable(std::string_view record) {
    return record.ends_with(torchSuffix) || isOneOf(record, {dataMember, versionMember, "system_info.txt"}) ||
           isDispensableTorchRecord(record);
}

} // namespace

extern constexpr Format agentZipFormat{
    .name = agentZipName,
    .likelySuffixes = {"_steps.zip", "_model.zip"},
    .recognises = recognises,
    .read = read,
    .structure = Structure::Objects,
    .checksums = {.isDispensable = isDispensable},
    .python = python,
};

} // namespace cairn
