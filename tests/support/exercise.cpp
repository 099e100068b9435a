#include "tests/support/exercise.h"

#include "core/analysis/histogram.h"
#include "core/analysis/integrity.h"
#include "core/analysis/matrix_view.h"
#include "core/analysis/plane.h"
#include "core/base/checksum.h"
#include "core/base/cursor.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/orbax/ocdbt.h"
#include "core/formats/orbax/zarr_store.h"
#include "core/formats/packed/packed_weights.h"
#include "core/formats/pickle/pickle_safety.h"
#include "core/formats/read_document.h"
#include "core/formats/registry.h"
#include "core/frameworks/fastnlp/fastnlp_log.h"
#include "core/frameworks/lightning/lightning_state.h"
#include "core/frameworks/paddle/ocr_log.h"
#include "core/frameworks/ray/experiment.h"
#include "core/frameworks/ray/snapshot.h"
#include "core/frameworks/registry.h"
#include "core/frameworks/speechbrain/recipe_files.h"
#include "core/frameworks/stable_baselines/agent_logs.h"
#include "core/frameworks/trackers/dvclive_plot.h"
#include "core/frameworks/trackers/hydra_job.h"
#include "core/frameworks/trackers/mlflow_stores.h"
#include "core/frameworks/trackers/wandb_record.h"
#include "core/ops/export/editing.h"
#include "core/ops/export/plain_data.h"
#include "core/runs/contents/details.h"
#include "core/runs/contents/optimizer_slots.h"
#include "core/runs/logs/logs.h"
#include "core/runs/naming/name_fields.h"
#include "core/storage/text_file.h"

#include "core/frameworks/vision/mmengine_log.h"
#include "core/frameworks/vision/python_config.h"
#include "core/frameworks/vision/yolo_log.h"
#include "tests/support/bundle_parsers.h"
#include <array>

namespace cairn::test {
namespace {

template <class Action>
bool succeeds(Action action) {
    try {
        action();
        return true;
    } catch (const Error&) {
        return false;
    }
}

void readValues(const Tensor& tensor) {
    const Statistics statistics = computeStatistics(tensor, {});
    computeHistogram(tensor, statistics, 16, {});
    Arena arena;
    const Tensor& plane = *cutPlane(arena, tensor, naturalPlane(tensor));
    const MatrixShape shape = matrixShape(plane);
    readTile(plane, {0, 0, std::min<std::int64_t>(shape.rows, 9), std::min<std::int64_t>(shape.columns, 9)}, 4, 4, {});
}

/// With both ways to restore GPTQ's zero points, which only a configuration tells apart.
void readPackedWeights(const Document& document) {
    Arena arena;
    SourceCache cache(localOnly);
    for (const PackedWeight& weight : findPackedWeights(document.tensors)) {
        for (const bool isByGptqModel : {false, true}) {
            if (weight.elements < 200'000)
                succeeds([&] { readValues(*unpack(weight, {.isByGptqModel = isByGptqModel}, arena, cache)); });
        }
    }
}

void consume(const DocumentPtr& document) {
    Contents contents;
    contents.parts.push_back(makePart(FileRole::Whole, document, allFrameworks()));
    countParameters(*document, contents.parts[0].sections, contents.parts[0].dialect);
    describeTrainState({}, contents, allFrameworks(), {});
    nameOptimizerSlots(contents);
    flatten(document->root);
    refusedGlobals(*document);
    visitTree(document->root, 8, 300, [](const Entry& child, std::size_t, bool) {
        printable(keyText(child.key) + summaryOf(child.value) + typeNameOf(child.value));
    });
    SourceCache cache(localOnly);
    readLightningState(document->root, "last.ckpt", cache);
    readEmbeddedRecord(document->root, cache);
    readPackedWeights(*document);

    // Overlapping views below the limit are legal, but too slow to read thousands of times.
    const auto isSmall = [](const NamedTensor& named) {
        const auto parts = named.tensor->denseParts();
        return std::ranges::all_of(parts, [](const Tensor* part) { return part->elementCount < 200'000; });
    };
    if (std::ranges::all_of(document->tensors, isSmall))
        verify(*document, {});
    for (const NamedTensor& named :
         std::span(document->tensors).first(std::min<std::size_t>(document->tensors.size(), 40))) {
        if (isSmall(named))
            succeeds([&] { readValues(*named.tensor); });
    }
}

void planRewrites(Document& document) {
    succeeds([&] { blueprintOf(document, {}); });
    dropOptimizers(document);
    makePlainData(document, {});
    blueprintOf(document, {});
}

bool exerciseDocument(const std::string& path, std::string_view bytes) {
    return succeeds([&] {
        const DocumentPtr document = readDocumentFromMemory(path, bytes);
        consume(document);
        if (formatOf(*document).isPickled() && formatOf(*document).rewriting.blueprint != nullptr)
            succeeds([&] { planRewrites(const_cast<Document&>(*document)); });
    });
}

template <auto Parse>
bool exerciseText(const std::string& /*path*/, std::string_view bytes) {
    return succeeds([&] { Parse(normalizedText(std::string(bytes))); });
}

void parseCsv(std::string_view text) {
    parseCsvLog(text, {}, {});
}

void parseJsonLines(std::string_view text) {
    parseJsonLinesLog(text, {}, {});
    parseJsonLog(text, {}, {});
}

void parseScalars(std::string_view text) {
    const Launch launch = parseScalarsLog(text, {.interval = 4}, {});
    joinLaunches(std::array{&launch});
}

void parsePython(std::string_view text) {
    Arena arena;
    flatten(parsePythonConfig(text, arena));
}

void parseYoloText(std::string_view text) {
    parseYoloTextLog(text, {});
}

void parseTrialResults(std::string_view text) {
    historyOf(parseReports(text, {}).reports);
}

void parseExperimentState(std::string_view text) {
    Experiment().addState(text);
}

void parseRaySnapshot(std::string_view text) {
    const Snapshot snapshot = parseSnapshot(text);
    historyOf(snapshot.reports);
    snapshotWithout(text, [&](std::string_view name) { return name == snapshot.latest; });
}

void parseRecipeFiles(std::string_view text) {
    parseRecipeLog(text, {});
    findRecipeKeys(text);
}

void parseOcrText(std::string_view text) {
    parseOcrLog(text, {});
}

bool exerciseEvaluations(const std::string& path, std::string_view bytes) {
    return succeeds([&] { readEvaluations(*readDocumentFromMemory(path, bytes), {}); });
}

void parseTrainingLog(std::string_view text) {
    parsePrintedLog(text, {});
    FastNlpLog().parse(text, {});
    const std::array<std::string, 2> known{"val/loss", "acc"};
    parseName(text.substr(0, 255), known);
}

bool exerciseEvents(const std::string& /*path*/, std::string_view bytes) {
    const SourcePtr source = memorySource(bytes);
    return parseEventLogs({&source, 1}, {}).warnings.empty();
}

/// Hardly any change would get past the checksums, so those of the first block are made to fit.
std::string withMendedChecksums(std::string record) {
    constexpr std::size_t headerBytes = 7;
    for (std::size_t at = headerBytes; at + headerBytes <= record.size();) {
        const std::size_t length = loadLittle<std::uint16_t>(record, at + 4);
        const std::uint32_t checksum = crc32Of(std::string_view(record).substr(at + headerBytes - 1, length + 1));
        std::memcpy(&record[at], &checksum, sizeof checksum);
        at += headerBytes + length;
    }
    return record;
}

bool exerciseWandb(const std::string& /*path*/, std::string_view bytes) {
    WandbRecord record;
    const bool isWhole = readWandbFile(*memorySource(bytes), WandbPart::Whole, record, {}).empty();
    record.rows.resume();
    readWandbFile(*owningSource(withMendedChecksums(std::string(bytes))), WandbPart::Whole, record, {});
    succeeds([&] { parseWandbHistory(bytes, record, {}); });
    record.settings.properties();
    record.rows.history();
    return isWhole;
}

/// The length that an OCDBT manifest or node gives itself, if it fits. Otherwise 0.
std::size_t envelopeLength(std::string_view bytes) {
    constexpr std::size_t shortest = 16;
    const std::uint64_t length = bytes.size() < shortest ? 0 : loadLittle<std::uint64_t>(bytes, 4);
    return length >= shortest && length <= bytes.size() ? length : 0;
}

/// The input is a manifest, and then the bytes of every data file. Each checksum is made to fit.
bool exerciseOcdbt(const std::string& /*path*/, std::string_view original) {
    std::string bytes(original);
    for (std::size_t at = bytes.find("\x0C\xDB"); at != std::string::npos; at = bytes.find("\x0C\xDB", at + 1)) {
        if (const std::size_t length = envelopeLength(std::string_view(bytes).substr(at)); length != 0) {
            const std::uint32_t checksum = crc32cOf(std::string_view(bytes).substr(at, length - sizeof checksum));
            std::memcpy(&bytes[at + length - sizeof checksum], &checksum, sizeof checksum);
        }
    }
    const MemoryStorage manifest(std::string_view(bytes).substr(0, envelopeLength(bytes)));
    const MemoryStorage data(std::string_view(bytes).substr(manifest.size()));
    Arena arena;
    SourceCache cache(localOnly);
    const auto findFile = [&](std::string_view path) { return path == ocdbtManifestName ? &manifest : &data; };
    return succeeds([&] { readOcdbt(findFile, arena, cache); });
}

/// The input is a line of metadata, and then the bytes of each of the first few chunks.
bool exerciseZarr(const std::string& /*path*/, std::string_view bytes) {
    const MemoryStorage whole(bytes);
    const std::size_t lineBytes = std::min(bytes.find('\n'), bytes.size());
    const std::size_t chunkStart = std::min(lineBytes + 1, bytes.size());
    int chunksLeft = 16;
    const auto find = [&](const std::string& key) {
        if (key.ends_with(".zarray"))
            return StoredValue{&whole, 0, lineBytes, {}};
        return chunksLeft-- > 0 ? StoredValue{&whole, chunkStart, bytes.size() - chunkStart, {}} : StoredValue{};
    };
    Document document;
    SourceCache cache(localOnly);
    const FormatInput input{document, whole, cache};
    return succeeds([&] {
               const Tensor* tensor = ZarrStore(input, find, false).open("array");
               if (tensor != nullptr && tensor->elementCount < 200'000)
                   readValues(*tensor);
           }) &&
           document.unread.empty();
}

bool exerciseMlflowDatabase(const std::string& path, std::string_view bytes) {
    return succeeds([&] {
        const StorePtr store = openMlflowImage(std::string(bytes), path, {});
        store->readHeads({});
        for (const ListedRecord& record : store->records())
            store->read(record, {});
    });
}

template <auto Parse>
void parseOneMetric(std::string_view text) {
    LooseValues values;
    for (const std::string_view name : {"val_loss", "epoch"})
        Parse(name, text, values);
    values.history(OwnStep::Stated);
}

void parseTrackedYaml(std::string_view text) {
    succeeds([&] { unwrapWandbConfig(resolveInterpolations(parseYaml(text))); });
    parseHydraOverrides(text);
}

/// Such a file is named after its metric, and starts with a time in milliseconds.
bool isMlflowMetric(std::string_view /*name*/, std::string_view bytes) {
    return bytes.find(' ') == 13 && parseInteger(bytes.substr(0, 13));
}

std::vector<Parser> listParsers() {
    std::vector<Parser> all = bundleParsers();
    for (const Format* format : allFormats()) {
        const auto takes = [format](std::string_view name, std::string_view bytes) {
            return formatOfFile({bytes, bytes.size(), name}) == format;
        };
        if (format->recognises != nullptr)
            all.push_back({format->name, exerciseDocument, takes});
    }
    const auto byName = [](const std::string& glob) {
        return [glob](std::string_view name, std::string_view) { return matchesGlob(glob, name); };
    };
    const auto isTrainingLog = [](std::string_view name, std::string_view) {
        return name.ends_with(".log") || name.starts_with("train_2");
    };
    all.push_back({"events", exerciseEvents, byName("*tfevents*")});
    all.push_back({"csv", exerciseText<parseCsv>, byName("*.csv")});
    const auto isTrackedYaml = [](std::string_view name, std::string_view bytes) {
        return name == "overrides.yaml" || (name == "config.yaml" && contains(bytes, "${name}"));
    };
    all.push_back({"ocdbt", exerciseOcdbt, byName("*.ocdbt")});
    all.push_back({"zarr", exerciseZarr, byName("*.zarr")});
    all.push_back({"wandb", exerciseWandb, byName("*.wandb")});
    all.push_back({"mlflow_database", exerciseMlflowDatabase, byName("mlflow.db")});
    all.push_back({"mlflow_metric", exerciseText<parseOneMetric<parseMlflowMetric>>, isMlflowMetric});
    all.push_back({"dvclive", exerciseText<parseOneMetric<parseDvcLivePlot>>, byName("*.tsv")});
    all.push_back({"hydra", exerciseText<parseTrackedYaml>, isTrackedYaml});
    all.push_back({"yaml", exerciseText<parseYaml>, byName("*.yaml")});
    all.push_back({"scalars", exerciseText<parseScalars>, byName("scalars.json")});
    all.push_back({"python_config", exerciseText<parsePython>, byName("config.py")});
    all.push_back({"yolo_log", exerciseText<parseYoloText>, byName("results.txt")});
    all.push_back({"ray_results", exerciseText<parseTrialResults>, byName("result.json")});
    all.push_back({"ray_experiment", exerciseText<parseExperimentState>, byName("experiment_state-*.json")});
    all.push_back({"ray_snapshot", exerciseText<parseRaySnapshot>, byName(std::string(snapshotName))});
    all.push_back({"recipe_log", exerciseText<parseRecipeFiles>, byName("train_log.txt")});
    all.push_back({"ocr_log", exerciseText<parseOcrText>, byName("train.log")});
    // It comes first, since the format of its file would take it too.
    all.insert(all.begin(), {"evaluations", exerciseEvaluations, byName(std::string(evaluationsName))});
    all.push_back({"json", exerciseText<parseJsonLines>, byName("*.json*")});
    all.push_back({"training_log", exerciseText<parseTrainingLog>, isTrainingLog});
    return all;
}

} // namespace

std::span<const Parser> parsers() {
    static const std::vector<Parser> all = listParsers();
    return all;
}

} // namespace cairn::test
