#include "core/frameworks/trackers/dvclive_plot.h"

#include "core/runs/logs/log_rows.h"
#include "core/runs/logs/logs.h"
#include "core/storage/path.h"

namespace cairn {

std::vector<std::string> parseDvcLivePlot(std::string_view name, std::string_view text, LooseValues& values) {
    std::string column(fileName(name));
    std::string table(text);
    // The reader of tables makes no curve of a column such as "epoch", which here is a metric like any other.
    const std::size_t place = text.substr(0, text.find('\n')).rfind(column);
    if (place != std::string_view::npos && meaningOfColumn(column, {}).role != ColumnRole::Value) {
        table.insert(place, "logged_");
        column.insert(0, "logged_");
    }
    History history = parseCsvLog(table, {}, localOnly);
    if (history.curves.empty())
        return std::move(history.warnings);
    // A metric may be a text, which leaves only the time.
    const Curve* curve = history.find(column);
    if (history.axis != Axis::Step || (curve == nullptr && place == std::string_view::npos))
        return {"it lacks the column of its steps or of its values, and was left out"};
    for (const Point& point : curve != nullptr ? *curve : Curve())
        values.add(name, point.step, point.value, {point.step, 0});
    return std::move(history.warnings);
}

} // namespace cairn
