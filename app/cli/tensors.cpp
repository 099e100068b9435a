#include "app/cli/commands.h"
#include "app/cli/json_writer.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/base/read_context.h"
#include "core/formats/python_snippet.h"
#include "core/ops/tensors/tensor_listing.h"
#include "core/storage/path.h"

namespace cairn::cli {
namespace {

constexpr std::array finiteNames{"min", "max", "mean", "std"};

std::array<std::optional<double>, 4> finiteValues(const Statistics& statistics) {
    if (!statistics.finite)
        return {};
    return {statistics.finite->min, statistics.finite->max, statistics.finite->mean, statistics.finite->std};
}

std::string snippetOf(const TensorHandle& tensor) try { return pythonToLoad(tensor); } catch (const Error& error) {
    complain(tensor.document->path + ": " + std::string(tensor.named.name) + ": " + error.cause());
    return {};
}

void writeTensor(JsonWriter& json, const DocumentPtr& document, const ListedTensor& listed, const Options& options) {
    const Tensor& tensor = *listed.named.tensor;
    json.beginObject().field("file", document->path).field("name", listed.named.name);
    json.field("dtype", info(tensor.dtype).name).list("shape", tensor.shape);
    if (const auto& statistics = listed.result.statistics) {
        json.key("stats").beginObject();
        const auto values = finiteValues(*statistics);
        for (std::size_t i = 0; i < values.size(); ++i)
            json.field(finiteNames.at(i), values.at(i));
        json.field("nan", statistics->nan).field("inf", statistics->inf).field("zeros", statistics->zeros).end();
    } else if (options.statistics) {
        json.key("stats").null().field("problem", listed.result.problem);
    }
    if (options.python)
        json.textOrNull("python", snippetOf({document, listed.named}));
    json.end();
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

std::vector<Cell> rowOf(std::string_view file, const ListedTensor& listed) {
    const Tensor& tensor = *listed.named.tensor;
    std::vector<Cell> row{file, listed.named.name, info(tensor.dtype).name, formatShape(tensor.shape)};
    if (const auto& statistics = listed.result.statistics) {
        for (const auto& value : finiteValues(*statistics))
            row.emplace_back(value ? formatNumber(*value, 4) : "-");
        for (const std::int64_t count : {statistics->nan, statistics->inf})
            row.emplace_back(formatCount(count), count > 0 ? Style::Bad : Style::Plain);
        row.emplace_back(formatCount(statistics->zeros));
    } else {
        row.insert(row.end(), 7, "");
        row.emplace_back(tensor.isIntact() ? listed.result.problem : "its data is lost", Style::Bad);
    }
    return row;
}

} // namespace

ExitCode runTensors(const Options& options, const Context& context) {
    const ReadContext::Scope scope(options.statistics ? ReadContext::current() : ReadContext::forBrowsing());
    const std::string& path = options.paths.front();
    JsonWriter json;
    json.beginObject().key("tensors").beginArray();
    Table table = emptyTable();
    std::size_t files = 0;
    std::size_t tensors = 0;
    bool anyUnread = false;
    const auto problems = listTensors(path, {options.statistics, options.match}, context, [&](const ListedFile& file) {
        const std::string& filePath = file.document->path;
        ++files;
        tensors += file.tensors.size();
        for (const UnreadTensor& unread : file.document->unread)
            complain(filePath + ": " + unread.name + " is not listed: " + unread.cause);
        for (const ListedTensor& listed : file.tensors) {
            if (options.json)
                writeTensor(json, file.document, listed, options);
            else if (options.python)
                print(snippetOf({file.document, listed.named}) + '\n');
            else
                table.addRow(rowOf(filePath == path ? "" : relativePath(filePath, path), listed));
            if (!listed.result.problem.empty() && listed.named.tensor->hasData() && listed.named.tensor->isIntact()) {
                complain(filePath + ": " + std::string(listed.named.name) + ": " + listed.result.problem);
                anyUnread = true;
            }
        }
    });
    if (files > 0 && options.json)
        json.end().end();
    table.print("");
    for (const LocatedProblem& found : problems)
        complain(found.path + ": " + found.problem.message);
    if (files == 0 && problems.empty())
        complain(path + ": no checkpoints or dumps were found there");
    else if (files > 0 && tensors == 0)
        complain(path +
                 (options.match.empty() ? ": it holds no tensors" : ": no tensor's name matches " + options.match));
    return files == 0 || anyUnread ? failed : done;
}

} // namespace cairn::cli
