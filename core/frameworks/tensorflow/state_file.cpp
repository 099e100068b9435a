#include "core/frameworks/tensorflow/state_file.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace cairn {
namespace {

constexpr std::string_view latestField = "model_checkpoint_path";
constexpr std::string_view pathField = "all_model_checkpoint_paths";
constexpr std::string_view timestampField = "all_model_checkpoint_timestamps";
constexpr std::string_view preservedField = "last_preserved_timestamp";

/// Takes what follows a backslash.
char takeEscaped(std::string_view& rest) {
    const bool isHex = rest.front() == 'x';
    const std::string_view digits = rest.substr(isHex ? 1 : 0, isHex ? 2 : 3);
    unsigned code = 0;
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), code, isHex ? 16 : 8);
    if (parsed.ec == std::errc()) {
        rest.remove_prefix(parsed.ptr - rest.data());
        return static_cast<char>(code);
    }
    constexpr std::string_view letters = "ntr\\\"'";
    constexpr std::string_view meanings = "\n\t\r\\\"'";
    const std::size_t known = letters.find(rest.front());
    if (known == std::string_view::npos)
        throwCorrupt("a path has an unknown escape");
    rest.remove_prefix(1);
    return meanings[known];
}

std::string unquoted(std::string_view value) {
    if (!value.starts_with('"') && !value.starts_with('\''))
        throwCorrupt("a path lacks its quotes");
    std::string path;
    for (std::string_view rest = value.substr(1); !rest.empty();) {
        const char next = rest.front();
        rest.remove_prefix(1);
        if (next != value.front())
            path += next == '\\' && !rest.empty() ? takeEscaped(rest) : next;
        else if (trimmed(rest).empty() || trimmed(rest).starts_with('#'))
            return path;
        else
            throwCorrupt("text follows a path");
    }
    throwCorrupt("a path lacks its closing quote");
}

std::string inQuotes(std::string_view path) {
    std::string text = "\"";
    for (const char byte : path) {
        if (byte == '"' || byte == '\\')
            text += '\\';
        text += byte >= ' ' && byte <= '~' ? std::string(1, byte)
                                           : fmt::format("\\{:03o}", static_cast<std::uint8_t>(byte));
    }
    return text + '"';
}

std::string timestampIn(std::string_view value) {
    const std::string_view number = trimmed(value.substr(0, value.find('#')));
    if (!parseNumber(number))
        throwCorrupt("a timestamp is no number");
    return std::string(number);
}

} // namespace

CheckpointState parseCheckpointState(std::string_view text) {
    CheckpointState state;
    std::vector<std::string> timestamps;
    for (std::size_t number = 1; !text.empty(); ++number) {
        const std::string_view line = trimmed(takeLine(text));
        const std::string_view field = trimmed(line.substr(0, line.find(':')));
        const std::string_view value = trimmed(line.substr(line.find(':') + 1));
        if (field == latestField)
            state.latest = unquoted(value);
        else if (field == pathField)
            state.saves.push_back({unquoted(value), ""});
        else if (field == timestampField)
            timestamps.push_back(timestampIn(value));
        else if (field == preservedField)
            state.lastPreserved = timestampIn(value);
        else if (!line.empty() && !line.starts_with('#'))
            throwCorrupt(fmt::format("line {} is no field of TensorFlow's list of checkpoints", number));
    }
    if (state.latest.empty())
        throwCorrupt("it names no latest checkpoint");
    if (!timestamps.empty() && timestamps.size() != state.saves.size())
        throwCorrupt("it has another number of timestamps than of paths");
    for (std::size_t i = 0; i < timestamps.size(); ++i)
        state.saves[i].timestamp = timestamps[i];
    return state;
}

std::string textOf(const CheckpointState& state) {
    std::string text = fmt::format("{}: {}\n", latestField, inQuotes(state.latest));
    for (const CheckpointState::Save& save : state.saves)
        text += fmt::format("{}: {}\n", pathField, inQuotes(save.path));
    for (const CheckpointState::Save& save : state.saves)
        text += save.timestamp.empty() ? "" : fmt::format("{}: {}\n", timestampField, save.timestamp);
    if (!state.lastPreserved.empty())
        text += fmt::format("{}: {}\n", preservedField, state.lastPreserved);
    return text;
}

} // namespace cairn
