#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "core/base/display.h"
#include "core/storage/path.h"

namespace cairn::cli {
namespace {

constexpr std::size_t statisticsColumns = 7;

std::array<std::optional<double>, 4> finiteValues(const Statistics& statistics) {
    if (!statistics.finite)
        return {};
    return {statistics.finite->min, statistics.finite->max, statistics.finite->mean, statistics.finite->std};
}

Json statisticsJson(const Statistics& statistics) {
    const auto [min, max, mean, deviation] = finiteValues(statistics);
    return objectOf({{"min", min},
                     {"max", max},
                     {"mean", mean},
                     {"std", deviation},
                     {"nan", statistics.nan},
                     {"inf", statistics.inf},
                     {"zeros", statistics.zeros}});
}

Json tensorJson(const std::string& file, const TensorRow& row, const Options& options) {
    Json json =
        objectOf({{"file", file}, {"name", row.info.name}, {"dtype", row.info.typeName()}, {"shape", row.info.shape}});
    if (row.result.statistics)
        json["stats"] = statisticsJson(*row.result.statistics);
    else if (options.statistics)
        json = extended(std::move(json), {{"stats", nullptr}, {"problem", row.result.problem}});
    else if (!row.result.problem.empty())
        json["problem"] = row.result.problem;
    if (options.python)
        json["python"] = textOrNull(row.python);
    return json;
}

Table emptyTable() {
    Table table;
    for (const std::string_view title : {"file", "name", "dtype", "shape"})
        table.addColumn(title);
    for (const std::string_view title : {"min", "max", "mean", "std", "nan", "inf", "zeros"})
        table.addColumn(title, Table::Align::Right);
    table.addColumn("");
    return table;
}

std::vector<Cell> rowOf(std::string_view file, const TensorRow& listed) {
    const TensorInfo& tensor = listed.info;
    std::vector<Cell> row{file, tensor.name, tensor.typeName(), formatShape(tensor.shape)};
    if (const auto& statistics = listed.result.statistics) {
        for (const auto& value : finiteValues(*statistics))
            row.emplace_back(value ? formatNumber(*value, 4) : "-");
        for (const std::int64_t count : {statistics->nan, statistics->inf})
            row.emplace_back(formatCount(count), count > 0 ? Style::Bad : Style::Plain);
        row.emplace_back(formatCount(statistics->zeros));
    } else {
        row.insert(row.end(), statisticsColumns, "");
        const bool isOnlyUndecoded = tensor.isIntact && !tensor.hasData && !tensor.packing.empty();
        row.emplace_back(tensor.isIntact ? listed.result.problem : "its data is lost",
                         isOnlyUndecoded ? Style::Faint : Style::Bad);
    }
    return row;
}

/// Lists the tensors, and says on stderr what is wrong with any of them.
class Listing {
public:
    Listing(Engine& engine, const Options& options, const Context& context)
        : engine_(engine), options_(options), context_(context), path_(options.paths.front()) {}

    /// Throws where no file could be listed.
    void forEach(const std::function<void(const std::string& file, const TensorRow&)>& show) {
        bool hasFiles = false;
        const request::ListTensors listing{path_, options_.match, options_.statistics, options_.python,
                                           options_.unpacks};
        problems_ = engine_.ask(listing, context_, [&](const TensorRows& rows) {
            hasFiles = true;
            for (const UnreadTensor& unread : rows.unread)
                complain(rows.path + ": " + unread.name + " is not listed: " + unread.cause);
            for (const TensorRow& row : rows.tensors) {
                show(rows.path, row);
                note(rows.path, row);
            }
        });
        if (!hasFiles)
            refuse();
    }

    ExitCode finish() const {
        reportProblems();
        if (!hasTensors_ && options_.match.empty())
            complain(path_ + ": it holds no tensors");
        else if (!hasTensors_)
            complain(path_ + ": no tensor's name matches " + options_.match);
        return hasUnread_ ? ExitCode::Failed : ExitCode::Done;
    }

private:
    void note(const std::string& file, const TensorRow& row) {
        hasTensors_ = true;
        if (!row.whyNoPython.empty())
            complain(file + ": " + row.info.name + ": " + row.whyNoPython);
        if (!row.result.problem.empty() && row.info.hasData && row.info.isIntact) {
            complain(file + ": " + row.info.name + ": " + row.result.problem);
            hasUnread_ = true;
        }
    }

    void reportProblems() const {
        for (const LocatedProblem& found : problems_)
            complain(found.path + ": " + found.problem.message);
    }

    [[noreturn]] void refuse() {
        if (problems_.empty())
            throw Error(ErrorCode::NotFound, "no checkpoints or dumps were found there", path_);
        const LocatedProblem last = problems_.back();
        problems_.pop_back();
        reportProblems();
        throw Error(ErrorCode::Io, last.problem.message, last.path);
    }

    Engine& engine_;
    const Options& options_;
    const Context& context_;
    const std::string& path_;
    std::vector<LocatedProblem> problems_;
    bool hasTensors_ = false;
    bool hasUnread_ = false;
};

} // namespace

ExitCode runTensors(Engine& engine, const Options& options, const Context& context) {
    Listing listing(engine, options, context);
    if (options.json) {
        const auto addTensors = [&](const AddRow& add) {
            listing.forEach(
                [&](const std::string& file, const TensorRow& row) { add({tensorJson(file, row, options)}); });
        };
        printJson({.lists = {{"tensors", addTensors}}});
    } else if (options.python) {
        listing.forEach([](const std::string&, const TensorRow& row) { print(row.python + '\n'); });
    } else {
        const std::string& path = options.paths.front();
        Table table = emptyTable();
        listing.forEach([&](const std::string& file, const TensorRow& row) {
            table.addRow(rowOf(file == path ? "" : relativePath(file, path), row));
        });
        table.print("");
    }
    return listing.finish();
}

} // namespace cairn::cli
