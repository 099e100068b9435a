#include "core/ops/quant/quant_report.h"

#include "core/analysis/torch_library.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/ops/quant/layer_dumps.h"
#include "core/ops/quant/packed_codes.h"
#include "core/ops/quant/scalings.h"
#include "core/runs/scan/scan.h"

#include <fmt/format.h>

#include "core/storage/network.h"
#include <cmath>

namespace cairn {
namespace {

/// No quantization, even to two bits, loses more of the weights than this.
constexpr double largestSoundError = 0.5;
constexpr std::int64_t rowsPerProduct = 256;

TensorHandle onlyTensorOf(const DocumentPtr& document) {
    if (document->tensors.size() != 1)
        throw Error(ErrorCode::Unsupported, "a dump must hold exactly one tensor", document->path);
    return {document, document->tensors.front()};
}

/// A dump as a matrix of its first axis, or of its last, against the others.
Matrix load(const Dump& dump, const Context& context, bool keepsLastAxis = false) try {
    const DocumentPtr document = readDocument(dump.path, context);
    if (const auto number = document->root.number(); number && document->tensors.empty())
        return {{1, 1}, {static_cast<float>(*number)}};
    const TensorHandle only = onlyTensorOf(document);
    const Tensor& tensor = *only;
    Matrix matrix = readMatrix(tensor, context);
    if (keepsLastAxis && !tensor.shape.empty() && !matrix.values.empty())
        matrix.shape = {std::ssize(matrix.values) / tensor.shape.back(), tensor.shape.back()};
    return matrix;
} catch (const Error& error) {
    throw error.at(dump.path);
}

double ratioOf(double errors, double squares) {
    return errors == 0 ? 0 : std::sqrt(errors / squares);
}

/// Squared norms over all the calls of a layer.
struct OutputSums {
    double outputs = 0;
    double errors = 0;
    double dumped = 0;
    double dumpedErrors = 0;
};

struct LinearLayer {
    const Matrix& weights;
    const Matrix& residual; ///< What quantization adds to the weights.
    std::span<const float> bias;
    bool isFlipped; ///< The weights are inputs × outputs, as in GPT-2, and not outputs × inputs.
};

class LayerAnalysis {
public:
    LayerAnalysis(const LayerDumps& dumps, LayerReport& report, const Context& context)
        : dumps_(dumps), report_(report), context_(context) {}

    void run() {
        if (dumps_.codes != nullptr && dumps_.weight == nullptr)
            report_.notes.emplace_back("weights/ has nothing to compare its quantized weights with");
        else if (dumps_.codes == nullptr)
            report_.notes.emplace_back("it has no quantized weights");
        for (const auto step : {&LayerAnalysis::compareWeights, &LayerAnalysis::findChannels}) {
            try {
                (this->*step)();
            } catch (const Error& error) {
                report_.problem = error.what();
            }
        }
    }

private:
    std::vector<Scales> loadScales() const {
        std::vector<Scales> scales;
        for (const Dump* dump : dumps_.scales) {
            const Dump* zeroPoints = dumps_.zeroPointsOf(*dump);
            scales.push_back({dump->name.substr(report_.name.size() + 1), load(*dump, context_),
                              zeroPoints != nullptr ? load(*zeroPoints, context_).values : std::vector<float>()});
        }
        return scales;
    }

    /// For codes that do not have the weights' shape as they are.
    UnpackedCodes unpackNibbles(const Matrix& weights, std::span<const Scales> scales) {
        std::vector<DocumentPtr> opened;
        std::vector<ScalesToUnpack> files;
        files.reserve(scales.size());
        for (std::size_t i = 0; i < scales.size(); ++i) {
            files.push_back({scales[i]});
            const Dump* zeroPoints = dumps_.zeroPointsOf(*dumps_.scales[i]);
            if (zeroPoints != nullptr &&
                !opened.emplace_back(readDocument(zeroPoints->path, context_))->tensors.empty())
                files.back().zeroPoints = opened.back()->tensors.front().tensor;
        }
        const TensorHandle dump = onlyTensorOf(readDocument(dumps_.codes->path, context_));
        std::optional<UnpackedCodes> found = unpackCodes(weights, *dump, files, context_);
        if (!found)
            throw Error(ErrorCode::Unsupported,
                        fmt::format("its shape {} does not match the weights' {}, even as packed 4-bit codes",
                                    formatShape(dumps_.codes->shape), formatShape(dumps_.weight->shape)),
                        dumps_.codes->path);
        report_.notes.push_back("its 4-bit codes were unpacked: " + found->description);
        return std::move(*found);
    }

    /// Fitted scales always do best, so they stand in only where no file claims to hold the weights' scales.
    const Scaling& choose(const std::vector<Scaling>& scalings) {
        const double least = scalings.front().error;
        const auto isAsGood = [&](const Scaling& one) { return one.error <= std::max(3 * least, 1e-3); };
        const auto isDumped = [](const Scaling& one) { return !one.isFitted && !one.isCompleted; };
        if (const auto dumped = std::ranges::find_if(scalings, isDumped);
            isAsGood(*dumped) && dumped->error < largestSoundError)
            return *dumped;
        if (const auto completed = std::ranges::find_if(scalings, &Scaling::isCompleted);
            completed != scalings.end() && completed->error <= 1.5 * least && completed->error < largestSoundError) {
            report_.notes.emplace_back(completed->smoothing.empty()
                                           ? "no zero points were dumped, so they were fitted"
                                           : "its columns look smoothed, so a factor was fitted for each");
            return *completed;
        }
        // More scales always fit a little better.
        const Scaling& fitted = *std::ranges::min_element(scalings, {}, [&](const Scaling& one) {
            const bool isClose = one.error <= 1.1 * least;
            return std::pair(!one.isFitted, isClose ? one.parameterCount() : SIZE_MAX);
        });
        // In torch-int, `a` is a product of three scales.
        const auto claimed = std::ranges::find_if(scalings, [&](const Scaling& one) {
            return isDumped(one) &&
                   (contains(one.source, "weight") || (one.error < largestSoundError && one.source != "a"));
        });
        if (claimed != scalings.end()) {
            if (!isAsGood(*claimed))
                report_.notes.push_back(fmt::format("its scales do not fit: {} would give a weight error of {}",
                                                    fitted.describe(), formatNumber(fitted.error, 3)));
            return *claimed;
        }
        report_.notes.emplace_back(dumps_.scales.empty() ? "no scale was dumped, so one was fitted"
                                                         : "no dumped scale fits, so one was fitted");
        return fitted;
    }

    void listCandidates(const std::vector<Scaling>& scalings, const Scaling& chosen) {
        const auto fits = [&](const Scaling& scaling) {
            return scaling.error < largestSoundError && scaling.error <= 1.1 * chosen.error + 1e-7;
        };
        const auto kindOf = [](const Scaling& one) {
            return std::tuple(one.isFitted, one.isCompleted, one.divides, one.isTransposed, one.smoothing.empty(),
                              one.isFitted && one.zeroPoints.empty(), one.source.empty());
        };
        report_.candidates.push_back({chosen.describe(), chosen.error, fits(chosen)});
        for (const Scaling& other : scalings) {
            const bool isRival =
                kindOf(other) == kindOf(chosen) && other.smoothing.empty() && (other.isFitted || !other.source.empty());
            if (&other != &chosen && (isRival || (!other.isFitted && !other.isCompleted && fits(other))))
                report_.candidates.push_back({other.describe(), other.error, fits(other)});
        }
    }

    void compareWeights() {
        if (dumps_.weight == nullptr || dumps_.codes == nullptr)
            return;
        const Matrix weights = load(*dumps_.weight, context_);
        Matrix residual;
        {
            const std::vector<Scales> scales = loadScales();
            UnpackedCodes found{load(*dumps_.codes, context_)};
            found.scalings = tryScalings(weights, found.codes, scales, context_);
            if (found.scalings.empty())
                found = unpackNibbles(weights, scales);
            const Scaling& chosen = choose(found.scalings);
            listCandidates(found.scalings, chosen);
            report_.weightError = chosen.error;
            residual = residualOf(weights, found.codes, chosen);
        }
        if (std::ranges::none_of(dumps_.calls, [](const auto& call) { return call.second.input != nullptr; }))
            report_.notes.emplace_back("no inputs were dumped");
        else if (dumps_.weight->shape.size() != 2)
            report_.notes.emplace_back("only linear layers are run on their inputs");
        else
            compareOutputs(weights, residual);
    }

    /// `y` holds the dumped outputs for the inputs `x`, where it has their shape.
    void addCall(const LinearLayer& layer, const Matrix& x, const Matrix& y, OutputSums& sums) const {
        const std::int64_t inputs = x.shape.columns;
        const std::int64_t outputs = std::ssize(layer.bias);
        const bool hasOutputs = y.shape == MatrixShape{x.shape.rows, outputs};
        for (std::int64_t first = 0; first < x.shape.rows; first += rowsPerProduct) {
            context_.throwIfStopped();
            const std::int64_t rows = std::min(rowsPerProduct, x.shape.rows - first);
            const auto times = [&](const Matrix& other) {
                return torchApi().multiply({std::span(x.values).subspan(first * inputs, rows * inputs), rows, inputs},
                                           {other.values, other.shape.rows, other.shape.columns}, !layer.isFlipped);
            };
            for (const double error : times(layer.residual))
                sums.errors += error * error;
            const std::vector<float> products = times(layer.weights);
            for (std::int64_t i = 0; i < rows * outputs; ++i) {
                const double output = products[i] + layer.bias[i % outputs];
                sums.outputs += output * output;
                if (hasOutputs) {
                    const double dumped = y.values[first * outputs + i];
                    sums.dumped += dumped * dumped;
                    sums.dumpedErrors += (dumped - output) * (dumped - output);
                }
            }
        }
    }

    /// Nothing where the inputs do not fit.
    std::optional<OutputSums> sumOutputs(const Matrix& weights, const Matrix& residual, bool isFlipped) const {
        const std::int64_t inputs = isFlipped ? weights.shape.rows : weights.shape.columns;
        const std::int64_t outputs = isFlipped ? weights.shape.columns : weights.shape.rows;
        std::vector<float> bias = dumps_.bias != nullptr ? load(*dumps_.bias, context_).values : std::vector<float>();
        if (std::ssize(bias) != outputs)
            bias.assign(static_cast<std::size_t>(outputs), 0);
        OutputSums sums;
        for (const auto& [number, call] : dumps_.calls) {
            const Matrix x = call.input != nullptr ? load(*call.input, context_, true) : Matrix();
            if (!x.values.empty() && x.shape.columns != inputs)
                return std::nullopt;
            const Matrix y = call.output != nullptr ? load(*call.output, context_, true) : Matrix();
            addCall({weights, residual, bias, isFlipped}, x, y, sums);
        }
        return sums;
    }

    void compareOutputs(const Matrix& weights, const Matrix& residual) {
        const auto misfit = [](const OutputSums& sums) { return ratioOf(sums.dumpedErrors, sums.dumped); };
        std::optional<OutputSums> sums = sumOutputs(weights, residual, false);
        if (!sums || misfit(*sums) > 0.05) {
            const std::optional<OutputSums> flipped = sumOutputs(weights, residual, true);
            if (flipped && (!sums || misfit(*flipped) < misfit(*sums) / 2)) {
                report_.notes.emplace_back("its weights are stored as inputs × outputs");
                sums = flipped;
            }
        }
        if (!sums) {
            report_.notes.emplace_back("its inputs do not fit its weights' shape");
            return;
        }
        report_.outputError = ratioOf(sums->errors, sums->outputs);
        if (!std::isfinite(sums->outputs) && std::isfinite(report_.weightError.value_or(0)))
            report_.notes.emplace_back("its inputs hold NaN or Inf");
        else if (sums->dumped > 0)
            report_.dumpedOutputError = misfit(*sums);
        if (report_.dumpedOutputError > 0.05)
            report_.notes.push_back(fmt::format("its dumped outputs are off by {} from what its weights give",
                                                formatNumber(misfit(*sums), 3)));
    }

    void findChannels() {
        std::vector<double>& maxima = report_.channelMaxima;
        const auto include = [&](const Dump& dump, bool isRange) {
            const Matrix values = load(dump, context_, true);
            if (values.values.empty() || (!maxima.empty() && std::ssize(maxima) != values.shape.columns) ||
                (isRange && values.shape.columns == 1))
                return;
            maxima.resize(static_cast<std::size_t>(values.shape.columns));
            for (std::size_t i = 0; i < values.values.size(); ++i)
                maxima[i % maxima.size()] = std::fmax(maxima[i % maxima.size()], std::abs(values.values[i]));
            report_.outliers = findOutliers(maxima);
        };
        const bool isLinear = dumps_.weight == nullptr || dumps_.weight->shape.size() <= 2;
        for (const auto& [number, call] : dumps_.calls) {
            if (call.input != nullptr && isLinear)
                include(*call.input, false);
        }
        if (dumps_.range != nullptr)
            include(*dumps_.range, true);
    }

    const LayerDumps& dumps_;
    LayerReport& report_;
    Context context_;
};

/// NaN is the worst, and no figure the least.
double severityOf(std::optional<double> error) {
    return error && std::isnan(*error) ? HUGE_VAL : error.value_or(-1);
}

} // namespace

std::vector<std::string> LayerReport::remarks() const {
    std::vector<std::string> lines = notes;
    std::string tried;
    for (const ScaleCandidate& candidate : candidates)
        tried += fmt::format("{}{} {} (weight error {})", tried.empty() ? "" : "; ", candidate.description,
                             candidate.fits ? "fits" : "does not fit", formatNumber(candidate.weightError, 3));
    if (candidates.size() > 1 || (!candidates.empty() && !candidates.front().fits))
        lines.insert(lines.begin(), tried);
    return lines;
}

std::vector<LayerReport> reportQuantization(const Run& run, const Context& context) {
    std::map<std::string, LayerDumps> layers = groupByLayer(run);
    std::erase_if(layers, [](const auto& named) {
        const LayerDumps& dumps = named.second;
        // Norms are often copied among the quantized weights as they are.
        const auto isMatrix = [](const Dump* dump) { return dump != nullptr && dump->shape.size() > 1; };
        const bool isQuantized =
            dumps.codes != nullptr && (isMatrix(dumps.codes) || isMatrix(dumps.weight) || dumps.codes->problem);
        return !isQuantized && dumps.range == nullptr && dumps.calls.empty();
    });
    if (layers.empty())
        throw Error(ErrorCode::NotFound, "it has nothing in generate_weights/, x_tensor/ or act_range/", run.path);
    FullRead(context).add(run.path, run.bytes()).announce();
    std::vector<LayerReport> reports;
    for (const auto& [name, dumps] : layers) {
        LayerReport& report =
            reports.emplace_back(LayerReport{name, dumps.weight != nullptr ? dumps.weight->path : ""});
        LayerAnalysis(dumps, report, context.silent()).run();
        context.report(reports.size(), layers.size());
    }
    std::ranges::stable_sort(reports, std::greater(), [](const LayerReport& report) {
        // Ruined weights need no inputs to show it.
        const double ofWeights = severityOf(report.weightError);
        const bool ranksByWeights = !report.outputError && ofWeights >= largestSoundError;
        const double largestOutlier = report.outliers.empty() ? 0 : report.outliers.front().ratio;
        return std::tuple(ranksByWeights ? ofWeights : severityOf(report.outputError), ofWeights, largestOutlier);
    });
    return reports;
}

RunPtr findDumpRun(const std::string& path, const Context& context) {
    std::vector<RunPtr> runs = scan(path, allFrameworks(), {}, context.silent()).runs;
    std::erase_if(runs, [](const RunPtr& run) { return run->dumps.empty(); });
    if (runs.empty())
        throw Error(ErrorCode::NotFound, "not a dump folder, which has weights/, generate_weights/ or x_tensor/", path);
    if (runs.size() > 1)
        throw Error(ErrorCode::Usage, fmt::format("it holds {} dump folders", runs.size()), path, {Remedy::NameOneRun});
    return runs.front();
}

} // namespace cairn
