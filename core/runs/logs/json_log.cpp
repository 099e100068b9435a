#include "core/runs/logs/logs.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/runs/logs/log_rows.h"
#include "core/runs/naming/metric_names.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t longestPrefix = 200;
constexpr std::size_t mostRememberedKeys = 10'000;

std::optional<double> counterIn(Value value) {
    return value.kind() == Kind::String ? parseCounter(value.string()) : value.number();
}

bool isListOf(Value value, const std::function<bool(Value)>& isItem) {
    return !value.items().empty() && std::ranges::all_of(value.items(), isItem);
}

bool isObject(Value value) {
    return value.kind() == Kind::Dict;
}

/// A column of a history that is kept as one list for each metric.
struct Column {
    std::string name;
    std::span<const Value> values;
};

void collectColumns(Value object, const std::string& prefix, std::vector<Column>& found) {
    for (const Entry& entry : object.entries()) {
        const std::string name = prefix + std::string(entry.key.string());
        if (std::ranges::any_of(entry.value.items(), [](Value item) { return jsonNumber(item).has_value(); }))
            found.push_back({name, entry.value.items()});
        else if (prefix.size() < longestPrefix)
            collectColumns(entry.value, name == "history" ? "" : name + '/', found);
    }
}

class JsonReader {
public:
    explicit JsonReader(const LogColumns& columns) : columns_(columns), rows_(columns) {}

    void addRow(Value object, std::optional<double> knownEpoch = std::nullopt) {
        const Entry* step = entryFor(ColumnRole::Step, object);
        const Entry* epoch = entryFor(ColumnRole::Epoch, object);
        const Entry* split = entryFor(ColumnRole::Split, object);
        const Entry* metric = entryFor(ColumnRole::MetricName, object);
        rows_.startRow(step != nullptr ? counterIn(step->value) : std::nullopt,
                       epoch != nullptr ? counterIn(epoch->value) : knownEpoch);
        split_ = split != nullptr ? split->value.string() : "";
        if (const Entry* time = entryFor(ColumnRole::Time, object))
            rows_.dateRow(counterIn(time->value).value_or(Point().time));
        for (const Entry& entry : object.entries()) {
            identifyRow(entry);
            const bool isNamedElsewhere = metric != nullptr && equalsIgnoringCase(entry.key.string(), "value");
            if (&entry != step && &entry != epoch)
                addValue(std::string(isNamedElsewhere ? metric->value.string() : entry.key.string()), entry.value);
        }
    }

    /// A list of rows, an object that holds one, an object with a row for each epoch, or a list for each metric.
    void addDocument(Value root) {
        for (const Entry& entry : root.entries()) {
            if (isListOf(entry.value, isObject) && entry.value.items().size() > root.items().size())
                root = entry.value;
        }
        for (const Value& item : root.items())
            addRow(item);
        if (!isObject(root))
            return;
        std::vector<Column> found;
        collectColumns(root, "", found);
        if (std::ranges::all_of(root.entries(), [](const Entry& one) { return isObject(one.value) && epochOf(one); })) {
            for (const Entry& entry : root.entries())
                addRow(entry.value, epochOf(entry));
        } else if (!found.empty() && !hasCounter(root)) {
            addColumns(found);
        } else {
            addRow(root);
        }
    }

    LogRows& rows() { return rows_; }

private:
    /// Of an entry whose key is such as "3" or "epoch_3".
    static std::optional<double> epochOf(const Entry& entry) {
        const std::vector<std::string> parts = words(entry.key.string());
        const bool isNumbered = parts.size() == 1 || (parts.size() == 2 && parts[0] == "epoch");
        return isNumbered ? parseNumber(parts.back()) : std::nullopt;
    }

    bool hasCounter(Value object) const { return object[columns_.step].number() || object[columns_.epoch].number(); }

    ColumnMeaning meaningOf(std::string_view key) {
        if (const auto known = meanings_.find(key); known != meanings_.end())
            return known->second;
        const ColumnMeaning meaning = meaningOfColumn(key, columns_);
        if (meanings_.size() < mostRememberedKeys)
            meanings_.emplace(key, meaning);
        return meaning;
    }

    static bool fits(ColumnRole role, Value value) {
        if (role == ColumnRole::Split)
            return isSplitName(value.string());
        return role == ColumnRole::MetricName ? !value.string().empty() : counterIn(value).has_value();
    }

    const Entry* entryFor(ColumnRole role, Value object) {
        const Entry* chosen = nullptr;
        std::size_t preference = SIZE_MAX;
        for (const Entry& entry : object.entries()) {
            const ColumnMeaning meaning = meaningOf(entry.key.string());
            if (meaning.role == role && meaning.preference < preference && fits(role, entry.value)) {
                chosen = &entry;
                preference = meaning.preference;
            }
        }
        return chosen;
    }

    void identifyRow(const Entry& entry) {
        const ColumnRole role = meaningOf(entry.key.string()).role;
        if (role != ColumnRole::Identity && role != ColumnRole::Split)
            return;
        if (const auto number = entry.value.number())
            rows_.identify(entry.key.string(), fmt::to_string(*number));
        else if (!entry.value.string().empty() && !isSplitName(entry.value.string()))
            rows_.identify(entry.key.string(), entry.value.string());
    }

    void addValue(const std::string& name, Value value) {
        if (const auto number = jsonNumber(value))
            return rows_.add(rows_.curveNamed(nameWithinSplit(name, split_)), *number);
        if (name.size() >= longestPrefix)
            return;
        for (const Entry& entry : value.entries())
            addValue(name + '/' + std::string(entry.key.string()), entry.value);
    }

    const Column* columnFor(ColumnRole role, std::span<const Column> all) {
        const auto found = std::ranges::find(all, role, [&](const Column& one) { return meaningOf(one.name).role; });
        return found != all.end() ? &*found : nullptr;
    }

    /// A list of another length was logged at other moments, which nothing records.
    void addColumns(std::span<const Column> all) {
        const Column* step = columnFor(ColumnRole::Step, all);
        const Column* epoch = columnFor(ColumnRole::Epoch, all);
        const Column* counter = epoch != nullptr ? epoch : step;
        const auto at = [](const Column* column, std::size_t row) {
            return column != nullptr && row < column->values.size() ? jsonNumber(column->values[row]) : std::nullopt;
        };
        std::vector<const Column*> left;
        for (const Column& column : all) {
            const bool fitsCounter = counter == nullptr || column.values.size() == counter->values.size();
            if (&column != step && &column != epoch && fitsCounter)
                left.push_back(&column);
            else if (!fitsCounter && isScoreName(column.name) && isHeldOut(column.name))
                rows_.warn(fmt::format("{} has {} values beside {} of {}, and was left out", column.name,
                                       column.values.size(), counter->values.size(), counter->name));
        }
        for (std::size_t row = 0; !left.empty(); ++row) {
            rows_.startRow(at(step, row), at(epoch, row));
            for (const Column* column : left) {
                if (const auto value = at(column, row))
                    rows_.add(rows_.curveNamed(column->name), *value);
            }
            std::erase_if(left, [&](const Column* column) { return column->values.size() == row + 1; });
        }
    }

    const LogColumns& columns_;
    LogRows rows_;
    std::map<std::string, ColumnMeaning, std::less<>> meanings_;
    std::string_view split_; ///< Of the row that is being read.
};

} // namespace

History parseJsonLinesLog(std::string_view text, const LogColumns& columns, const Context& context) {
    JsonReader reader(columns);
    const bool endsLine = text.ends_with('\n');
    for (std::size_t lineNumber = 1; !text.empty(); ++lineNumber) {
        context.throwIfStopped();
        const std::string_view line = trimmed(takeLine(text));
        if (line.empty())
            continue;
        try {
            Arena arena;
            reader.addRow(parseJson(line, arena));
        } catch (const Error& error) {
            // The last line may still be being written.
            const bool isUnfinished = trimmed(text).empty() && (!endsLine || error.code() == ErrorCode::Truncated);
            if (!isUnfinished)
                reader.rows().warn(fmt::format("line {} is not JSON, and was left out", lineNumber));
        }
    }
    return reader.rows().finish();
}

History parseJsonLog(std::string_view text, const LogColumns& columns, const Context& context) {
    std::string_view rest = trimmed(text);
    const std::string_view firstLine = trimmed(takeLine(rest));
    const bool isOneDocument = firstLine.starts_with('[') || firstLine == "{" || rest.empty();
    if (!isOneDocument || firstLine.empty())
        return parseJsonLinesLog(text, columns, context);
    if (text.size() > limits::jsonBytes)
        throw Error(ErrorCode::Limit, "it is one JSON document of more than the limit of 256 MiB");
    Arena arena;
    JsonReader reader(columns);
    reader.addDocument(parseJson(text, arena));
    return reader.rows().finish();
}

} // namespace cairn
