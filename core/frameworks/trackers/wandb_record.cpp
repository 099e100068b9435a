#include "core/frameworks/trackers/wandb_record.h"

#include "core/base/checksum.h"
#include "core/base/text.h"
#include "core/containers/protobuf.h"
#include "core/document/json_value.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::string_view signature{":W&B\xE1\xBE\0", 7};
constexpr std::uint64_t blockBytes = 32768;
/// A checksum, a length and a type.
constexpr std::size_t chunkHeaderBytes = 7;
constexpr std::size_t largestMessage = 64 * limits::mebibyte;
constexpr std::uint64_t longestHead = limits::mebibyte;
constexpr std::size_t longestPrefix = 200;
constexpr std::size_t mostDirections = 1000;

enum class ChunkType : std::uint8_t { Whole = 1, First, Middle, Last };

// The numbers of the fields in `wandb_internal.proto`.
namespace field {
constexpr int history = 2, config = 5, metric = 12, run = 17, exit = 18;
constexpr int historyItem = 1, historyStep = 2, stepNumber = 1;
constexpr int key = 1, nestedKey = 2, integer = 5, number = 6, json = 8, valueJson = 16;
constexpr int configUpdate = 1, configRemove = 2;
constexpr int project = 3, runConfig = 4, displayName = 8, resumed = 18;
constexpr int metricName = 1, metricGlob = 2, stepMetric = 4, summary = 7, goal = 8;
} // namespace field

/// Splits a file into its messages. They are framed as in LevelDB's log, with zlib's checksum.
class Messages {
public:
    explicit Messages(ByteSource& source) : source_(source) {}

    /// Nothing at the end. The view lasts until the next call.
    std::optional<std::string_view> next() {
        message_.clear();
        bool isOpen = false;
        while (const auto chunk = nextChunk()) {
            const auto type = static_cast<ChunkType>(chunk->front());
            if (type == ChunkType::Whole)
                return chunk->substr(1);
            if (type == ChunkType::First)
                message_.clear();
            // The rest of a message whose start was lost is passed over.
            isOpen = type == ChunkType::First || (isOpen && !followsDamage_ && message_.size() < largestMessage);
            if (isOpen)
                message_ += chunk->substr(1);
            if (isOpen && type == ChunkType::Last)
                return message_;
        }
        return std::nullopt;
    }

    std::uint64_t position() const { return blockEnd_ - unread_.size(); }
    /// Where each stretch that had to be left out starts.
    const std::vector<std::uint64_t>& damage() const { return damage_; }

private:
    /// Its type and its payload.
    std::optional<std::string_view> nextChunk() {
        followsDamage_ = false;
        while (unread_.size() >= chunkHeaderBytes || readBlock()) {
            if (unread_.size() < chunkHeaderBytes)
                continue;
            const std::size_t end = chunkHeaderBytes + loadLittle<std::uint16_t>(unread_, 4);
            const std::string_view chunk = unread_.substr(0, end).substr(chunkHeaderBytes - 1);
            if (end <= unread_.size() && crc32Of(chunk) == loadLittle<std::uint32_t>(unread_)) {
                unread_.remove_prefix(end);
                return chunk;
            }
            const bool isCutShort = end > unread_.size() && position() % blockBytes + end <= blockBytes;
            const bool isUnwritten = blockEnd_ == source_.size() && unread_.find_first_not_of('\0') == unread_.npos;
            if (!isCutShort && !isUnwritten)
                damage_.push_back(position());
            followsDamage_ = true;
            unread_ = {};
        }
        return std::nullopt;
    }

    bool readBlock() {
        if (blockEnd_ == source_.size())
            return false;
        block_ = source_.readString(blockEnd_, std::min(blockBytes, source_.size() - blockEnd_));
        unread_ = std::string_view(block_).substr(blockEnd_ == 0 ? signature.size() : 0);
        blockEnd_ += block_.size();
        return true;
    }

    ByteSource& source_;
    std::string block_;
    std::string_view unread_;
    std::uint64_t blockEnd_ = 0;
    std::string message_;
    bool followsDamage_ = false;
    std::vector<std::uint64_t> damage_;
};

struct Item {
    TrackedSettings::Path path;
    std::string json;
    std::optional<double> number;
};

Item readItem(ProtoMessage message) {
    Item item;
    while (const auto one = message.next()) {
        if (one->is(field::key) || one->is(field::nestedKey))
            item.path.push_back(message.text(*one));
        else if ((one->is(field::valueJson) || one->is(field::json)) && one->value <= limits::mebibyte)
            item.json = message.text(*one);
        else if (one->is(field::integer, WireType::Varint))
            item.number = static_cast<double>(static_cast<std::int64_t>(one->value));
        else if (one->is(field::number, WireType::Fixed64))
            item.number = std::bit_cast<double>(one->value);
    }
    return item;
}

/// The value of a message's integer field, which is left out where it is 0.
std::uint64_t integerIn(ProtoMessage message, int number) {
    std::uint64_t value = 0;
    while (const auto one = message.next()) {
        if (one->is(number, WireType::Varint))
            value = one->value;
    }
    return value;
}

/// A picture, a table or a histogram is an object with a `_type`, whose numbers are no metrics.
void addNumbers(Value value, const std::string& name, TrackedRows& rows) {
    if (const auto number = value.number())
        return rows.add(name, *number);
    if (!value["_type"].isNone() || name.size() > longestPrefix)
        return;
    for (const Entry& entry : value.entries()) {
        if (const std::string key(entry.key.string()); !key.starts_with('_'))
            addNumbers(entry.value, name.empty() ? key : fmt::format("{}.{}", name, key), rows);
    }
}

std::string dottedName(std::span<const std::string> path) {
    std::string name;
    for (const std::string& key : path)
        name.append(name.empty() ? "" : ".").append(key);
    return name;
}

void addItems(std::span<const Item> items, TrackedRows& rows) {
    // Newer releases write each entry of such an object as an item of its own.
    std::vector<std::string> media;
    for (const Item& item : items) {
        if (item.path.size() > 1 && item.path.back() == "_type")
            media.push_back(dottedName(std::span(item.path).first(item.path.size() - 1)) + '.');
    }
    std::ranges::sort(media);
    for (const Item& item : items) {
        const std::string name = dottedName(item.path);
        const auto after = std::ranges::upper_bound(media, name);
        if (name.empty() || name.starts_with('_') || (after != media.begin() && name.starts_with(*std::prev(after))))
            continue;
        // Some releases put a number that is not finite in quotes.
        const bool isQuoted = isOneOf(item.json, {"\"NaN\"", "\"Infinity\"", "\"-Infinity\""});
        const std::string_view json = std::string_view(item.json).substr(isQuoted ? 1 : 0);
        if (const auto number = item.number ? item.number : parseNumber(json.substr(0, json.find('"')))) {
            rows.add(name, *number);
        } else if (json.starts_with('{') && !contains(json.substr(0, longestPrefix), "\"_type\"")) {
            Arena arena;
            addNumbers(parseJson(json, arena), name, rows);
        }
    }
}

void readHistory(ProtoMessage message, TrackedRows& rows) {
    std::vector<Item> items;
    std::int64_t step = 0;
    while (const auto one = message.next()) {
        if (one->is(field::historyItem))
            items.push_back(readItem(message.message(*one)));
        else if (one->is(field::historyStep))
            step = static_cast<std::int64_t>(integerIn(message.message(*one), field::stepNumber));
    }
    // Older releases have the step only among the items.
    for (const Item& item : items) {
        if (item.path.size() == 1 && item.path[0] == "_step")
            step = parseInteger(item.json).value_or(step);
    }
    rows.startRow(step);
    for (const Item& item : items) {
        if (item.path.size() == 1 && item.path[0] == "_timestamp")
            rows.dateRow(item.number.value_or(parseNumber(item.json).value_or(Point().time)));
    }
    addItems(items, rows);
}

void readConfig(ProtoMessage message, TrackedSettings& settings) {
    while (const auto one = message.next()) {
        if (!one->is(field::configUpdate) && !one->is(field::configRemove))
            continue;
        Item item = readItem(message.message(*one));
        if (one->is(field::configRemove))
            settings.remove(item.path);
        else if (!item.path.empty() && item.path[0] != "_wandb")
            settings.setJson(item.path, std::move(item.json));
    }
}

void readRun(ProtoMessage message, WandbRecord& record) {
    while (const auto one = message.next()) {
        if (one->is(field::runConfig))
            readConfig(message.message(*one), record.settings);
        else if (one->is(field::project))
            record.project = message.text(*one);
        else if (one->is(field::displayName))
            record.name = message.text(*one);
        else if (one->is(field::resumed, WireType::Varint) && one->value != 0 && !record.hasBegun)
            record.rows.resume();
    }
}

/// Both a goal and a summary give 1 for the least and 2 for the greatest.
std::optional<Mode> modeNumbered(std::uint64_t number) {
    if (number != 1 && number != 2)
        return std::nullopt;
    return number == 1 ? Mode::Min : Mode::Max;
}

/// A summary that keeps both ends states no direction.
std::optional<Mode> readSummary(ProtoMessage message) {
    std::vector<Mode> modes;
    while (const auto one = message.next()) {
        if (const auto mode = modeNumbered(one->number); mode && one->value != 0)
            modes.push_back(*mode);
    }
    return modes.size() == 1 ? std::optional(modes[0]) : std::nullopt;
}

void readMetric(ProtoMessage message, WandbRecord& record) {
    std::string name;
    std::optional<Mode> summarized;
    std::optional<Mode> goal;
    while (const auto one = message.next()) {
        if (one->is(field::metricName) || one->is(field::metricGlob))
            name = message.text(*one);
        else if (one->is(field::stepMetric))
            record.rows.declareAxis(message.text(*one));
        else if (one->is(field::summary))
            summarized = readSummary(message.message(*one));
        else if (one->is(field::goal, WireType::Varint))
            goal = modeNumbered(one->value);
    }
    if (const auto mode = goal ? goal : summarized; mode && record.directions.size() < mostDirections)
        record.directions[name] = *mode;
}

void readMessage(std::string_view bytes, WandbRecord& record) {
    const SourcePtr source = memorySource(bytes);
    Cursor cursor(*source);
    ProtoMessage message(cursor);
    while (const auto one = message.next()) {
        if (one->is(field::history))
            readHistory(message.message(*one), record.rows);
        else if (one->is(field::config))
            readConfig(message.message(*one), record.settings);
        else if (one->is(field::metric))
            readMetric(message.message(*one), record);
        else if (one->is(field::run))
            readRun(message.message(*one), record);
        record.hasBegun = record.hasBegun || one->is(field::history) || one->is(field::exit);
    }
}

} // namespace

std::string readWandbFile(ByteSource& source, WandbPart part, WandbRecord& record, const Context& context) {
    const std::string start = source.readString(0, std::min<std::uint64_t>(source.size(), signature.size()));
    if (!signature.starts_with(start))
        return start == "version" ? "a Git LFS pointer stands in for it"
                                  : "not a W&B record of a version that Cairn knows";
    if (start.size() < signature.size())
        return {};
    Messages messages(source);
    std::optional<std::uint64_t> firstBadMessage;
    std::size_t knownDamage = 0;
    while (const auto message = messages.next()) {
        context.throwIfStopped();
        if (messages.damage().size() > knownDamage)
            record.rows.resume();
        knownDamage = messages.damage().size();
        try {
            readMessage(*message, record);
        } catch (const Error& error) {
            if (error.code() == ErrorCode::Limit)
                return error.cause();
            firstBadMessage = firstBadMessage.value_or(messages.position());
            record.rows.resume();
        }
        if (part == WandbPart::Head && (record.hasBegun || messages.position() > longestHead))
            break;
    }
    const auto damage = messages.damage().empty() ? firstBadMessage : messages.damage().front();
    return damage ? fmt::format("damaged near byte {}, so some of what was logged is left out", *damage) : "";
}

void parseWandbHistory(std::string_view text, WandbRecord& record, const Context& context) {
    // The last line may still be being written.
    text = text.substr(0, text.rfind('\n') + 1);
    while (!text.empty()) {
        context.throwIfStopped();
        const std::string_view line = trimmed(takeLine(text));
        if (line.empty())
            continue;
        Arena arena;
        const Value row = parseJson(line, arena);
        record.rows.startRow(jsonInteger(row["_step"]).value_or(0));
        if (row.kind() == Kind::Dict)
            addNumbers(row, "", record.rows);
    }
}

Properties unwrapWandbConfig(Properties wrapped) {
    constexpr std::string_view wrapper = ".value";
    Properties settings;
    for (Property& property : wrapped) {
        const std::size_t at = (property.name + '.').find(".value.");
        if (at == std::string::npos || property.name.starts_with("_wandb."))
            continue;
        property.name.erase(at, wrapper.size());
        settings.push_back(std::move(property));
    }
    return settings;
}

} // namespace cairn
