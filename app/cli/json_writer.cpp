#include "app/cli/json_writer.h"

#include "app/cli/terminal.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace cairn::cli {

void JsonWriter::separate() {
    if (std::exchange(afterKey_, false) || levels_.empty())
        return;
    Level& level = levels_.back();
    if (!std::exchange(level.isEmpty, false))
        buffer_ += level.breaksLines ? "," : ", ";
    if (level.breaksLines)
        buffer_.append("\n").append(levels_.size(), ' ');
}

JsonWriter& JsonWriter::open(char opener, char closer) {
    const bool startsElement = !levels_.empty() && levels_.back().closer == ']';
    if (startsElement)
        levels_.back().breaksLines = true;
    separate();
    buffer_ += opener;
    levels_.push_back({closer});
    return *this;
}

JsonWriter& JsonWriter::end() {
    buffer_ += levels_.back().closer;
    levels_.pop_back();
    if (levels_.empty())
        buffer_ += '\n';
    if (levels_.empty() || buffer_.size() > 60000) {
        print(buffer_);
        buffer_.clear();
    }
    return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
    value(name);
    buffer_ += ": ";
    afterKey_ = true;
    return *this;
}

JsonWriter& JsonWriter::literal(std::string_view text) {
    separate();
    buffer_ += text;
    return *this;
}

JsonWriter& JsonWriter::value(double number) {
    if (std::isnan(number))
        return value("nan");
    if (std::isinf(number))
        return value(number > 0 ? "inf" : "-inf");
    separate();
    fmt::format_to(std::back_inserter(buffer_), "{}", number);
    return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
    if (!std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }))
        return literal(nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
    separate();
    buffer_.append("\"").append(text).append("\"");
    return *this;
}

} // namespace cairn::cli
