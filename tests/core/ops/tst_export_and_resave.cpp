#include "core/analysis/conversion.h"
#include "core/base/text.h"
#include "core/document/narrowing.h"
#include "core/formats/read_document.h"
#include "core/ops/check/check.h"
#include "core/ops/choose/choose.h"
#include "core/ops/export/average.h"
#include "core/ops/export/resave.h"
#include "core/ops/journal/trash.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/torch_writer.h"

#include <hwy/targets.h>

#include <atomic>
#include <cmath>
#include <cstring>

using namespace cairn;
using namespace cairn::test;

namespace {

OutputPlan exportOf(const std::string& path, const ExportOptions& options) {
    return planExport(*chooseCheckpoint(path, {}).checkpoint, options, {});
}

OutputPlan resaveOf(const std::string& path, const ResaveOptions& options) {
    return planResave(*chooseCheckpoint(path, {}).checkpoint, options, {});
}

std::string tensorNames(const std::string& path) {
    std::string names;
    const DocumentPtr document = readDocument(path, {});
    for (const NamedTensor& named : document->tensors)
        names += (names.empty() ? "" : " ") + std::string(named.name);
    return names;
}

std::string treeOf(const Document& document) {
    std::string lines;
    visitTree(document.root, 12, 20000, [&](const Entry& child, std::size_t depth, bool) {
        lines += std::to_string(depth) + keyText(child.key) + typeNameOf(child.value) + summaryOf(child.value) + "\n";
    });
    return lines;
}

double widened(DType dtype, std::uint16_t bits) {
    double value = 0;
    decode(dtype, reinterpret_cast<const char*>(&bits), {&value, 1});
    return value;
}

} // namespace

class ExportAndResaveTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    /// Between any two neighbours, the midpoint goes to the even one and all else to the nearer.
    void narrowingRoundsToEvenOnEveryTarget() {
        for (const auto& [dtype, infinity] : {std::pair{DType::Float16, 0x7C00}, {DType::BFloat16, 0x7F80}}) {
            std::vector<float> floats;
            std::vector<std::uint16_t> expected;
            for (std::uint16_t low = 0; low + 1 < infinity; ++low) {
                const auto high = static_cast<std::uint16_t>(low + 1);
                const auto middle = static_cast<float>((widened(dtype, low) + widened(dtype, high)) / 2);
                floats.insert(floats.end(), {std::nextafter(middle, 0.0F), -middle, std::nextafter(middle, INFINITY)});
                expected.insert(expected.end(),
                                {low, static_cast<std::uint16_t>(0x8000 | (low % 2 == 0 ? low : high)), high});
            }
            for (const auto target : hwy::SupportedAndGeneratedTargets()) {
                hwy::SetSupportedTargetsForTest(target);
                std::vector<std::uint16_t> actual(floats.size());
                const auto convert = [&, type = dtype](std::span<const float> values) {
                    return narrow(reinterpret_cast<const char*>(values.data()), values.size(), type,
                                  reinterpret_cast<char*>(actual.data()));
                };
                QVERIFY(!convert(floats));
                QVERIFY2(actual == expected, hwy::TargetName(target));
                QVERIFY(!convert(std::array{INFINITY, NAN}));
                QVERIFY(actual[0] == infinity && std::isnan(widened(dtype, actual[1])));
                QVERIFY(convert(std::array{std::numeric_limits<float>::max()}));
            }
            hwy::SetSupportedTargetsForTest(0);
        }
    }

    void everyFileIsResavedWholeOrRefused() {
        std::vector<std::string> paths;
        for (const std::string& folder : {fixture("formats"), shared("corpus")}) {
            walkTree(folder,
                     [&](const std::string& path, const EntryInfo& entry) {
                         if (entry.file.type == FileType::Regular && !errorOf([&] { readDocument(path, {}); }))
                             paths.push_back(path);
                         return true;
                     },
                     {});
        }
        int resaved = 0;
        for (const std::string& path : paths) {
            const Scratch scratch;
            const std::string output = scratch.path(std::string(fileName(path)));
            const DocumentPtr before = readDocument(path, {});
            if (const auto error = errorOf([&] { writeOutput(resaveOf(path, {output}), false, {}); })) {
                QVERIFY2(error->code() == ErrorCode::Unsupported || before->fault, error->what());
                QVERIFY(listNames(scratch.path(), {}).empty());
                continue;
            }
            const DocumentPtr after = readDocument(output, {});
            // Text protocols spell big integers in decimal, and the others are shown in hexadecimal.
            if (before->format == "torch" && before->pickleProtocol >= 2)
                QVERIFY2(treeOf(*after) == treeOf(*before), path.c_str());
            QCOMPARE(after->tensors.size(), before->tensors.size());
            for (const NamedTensor& old : before->tensors) {
                const Tensor& now = *std::ranges::find(after->tensors, old.name, &NamedTensor::name)->tensor;
                if (now.storage != nullptr && now.elementCount < 10'000'000 && info(now.dtype).bits >= 8)
                    QVERIFY2(holdSameValues(*old.tensor, now, plainDType(now), {}), path.c_str());
            }
            ++resaved;
        }
        QVERIFY(resaved > 50);
    }

    void weightsAreFoundAndRenamed() {
        const Scratch scratch;
        TorchFile file;
        const auto state = [&](const std::vector<std::string>& names) {
            std::vector<std::pair<std::string, std::string>> entries;
            entries.reserve(names.size());
            for (const std::string& name : names)
                entries.emplace_back(name, file.tensor({1}));
            return dict(entries);
        };
        const auto exported = [&](const std::string& root, ExportOptions options = {}) {
            file.write(scratch.path("in.pt"), root);
            options.output = scratch.path("out.pt");
            writeOutput(exportOf(scratch.path("in.pt"), options), true, {});
            return tensorNames(options.output);
        };
        COMPARE_TEXT(exported(state({"module.a._orig_mod.w", "module.ema_decay"})), "a.w ema_decay");
        COMPARE_TEXT(exported(state({"module.w", "head.w", "optim_head.w"})), "module.w head.w optim_head.w");
        COMPARE_TEXT(exported(dict({{"loss", file.tensor({1})},
                                    {"teacher", state({"t"})},
                                    {"model", dict({{"state_dict", state({"w"})}})}})),
                     "w teacher.t");
        COMPARE_TEXT(exported(dict({{"G", state({"w"})}, {"D", state({"w"})}})), "G.w D.w");
        COMPARE_TEXT(exported(dict({{"a.w", file.tensor({1})}, {"a._extra_state", state({"scale"})}})),
                     "a.w a._extra_state.scale");
        COMPARE_TEXT(exported(dict({{"ckpt", dict({{"model", state({"w"})}, {"loss", file.tensor({1})}})}})), "w");
        for (const char* section : {"ema", "model_ema"})
            COMPARE_TEXT(exported(dict({{"state_dict", state({"model.w", "model_ema.v"})}}), {.choice = {section}}),
                         "v");
        const std::string withEma = dict({{"net", state({"w"})}, {"net_ema", state({"n_averaged", "module.v"})}});
        COMPARE_TEXT(exported(withEma, {.choice = {"ema"}}), "v");
        VERIFY_ADVISED(exported(withEma, {.choice = {"swa"}}), ErrorCode::NotFound, Remedy::ChooseSection);
        COMPARE_TEXT(errorOf([&] { exported(withEma, {.choice = {"swa"}}); })->advice().detail, "net, net_ema");

        const std::string two = state({"a.w", "a.b.w"});
        COMPARE_TEXT(exported(two, {.renaming = {{{"a.", "x."}, {"a.", "y."}, {"a.b.", ""}}}}), "x.w y.w w");
        VERIFY_REFUSED(exported(two, {.renaming = {{{"a.b.", "a."}}}}), ErrorCode::Usage, "would both be called a.w");
        VERIFY_REFUSED(exported(two, {.renaming = {{{"z", "a"}}}}), ErrorCode::Usage, "no name starts with \"z\"");
        VERIFY_REFUSED(exported(state({"moment1.w"}), {.format = "npy", .renaming = {{}, true}}), ErrorCode::Usage,
                       "nothing else was chosen");
    }

    void damageNeverGetsAFreshChecksum() {
        const Scratch scratch;
        const std::string input = scratch.path("in.pt");
        const std::string output = scratch.path("out.pt");
        writeTraining(input, {});
        flipWeightBit(input);
        VERIFY_REFUSED(writeOutput(exportOf(input, {output}), false, {}), ErrorCode::Corrupt, "model.fc.weight fails");
        VERIFY_REFUSED(writeOutput(resaveOf(input, {output}), false, {}), ErrorCode::Corrupt, "model.fc.weight fails");
        const OutputPlan plan = resaveOf(input, {.output = output, .salvages = true});
        QVERIFY(plan.lines.at(0).effect == Effect::Lost && plan.lines[0].name == "model.fc.weight");
        writeOutput(plan, false, {});
        COMPARE_TEXT(tensorNames(output), "model.fc.bias optimizer.state.0.exp_avg optimizer.state.1.exp_avg");
    }

    void aFailureAtAnyCallLeavesTheOldOutputAndNoLitter() {
        const Scratch scratch;
        const std::string output = scratch.write("w.safetensors", "old");
        const OutputPlan plan = exportOf(sample("mindspore/lenet-8_25.ckpt"), {output});
        VERIFY_ADVISED(writeOutput(plan, false, {}), ErrorCode::Exists, Remedy::Overwrite);
        int point = 0;
        for (std::atomic<int> changes = 0; readFile(output) == "old"; ++point, changes = 0) {
            const FileSpy spy(
                [&](const Access& access) { return !access.change.empty() && changes++ == point ? ENOSPC : 0; });
            VERIFY_REFUSED(writeOutput(plan, true, {}), ErrorCode::NoSpace, "the disk is full");
            QCOMPARE(listNames(scratch.path(), {}).size(), 1U);
        }
        QVERIFY(point > 10 && !readDocument(output, {})->fault);
    }

    void aStopOrABadReadBackLeavesNothing() {
        const Scratch scratch;
        const OutputPlan plan = exportOf(sample("huggingface/checkpoint-150"), {scratch.path("new/w.npz")});
        std::stop_source stop;
        const Context stopping =
            Context().stoppedBy(stop.get_token()).reportingTo([&](Progress) { stop.request_stop(); });
        QVERIFY_THROWS_EXCEPTION(Cancelled, writeOutput(plan, false, stopping));
        std::string staged;
        const FileSpy spy([&](const Access& access) {
            if (access.change == "create")
                staged = access.path;
            if (access.change == "fsync")
                editFile(staged, [](std::string& bytes) { bytes[bytes.size() / 2] ^= 1; });
            return 0;
        });
        VERIFY_REFUSED(writeOutput(plan, false, {}), ErrorCode::Io, "w.npz: it did not read back");
        QVERIFY(listNames(scratch.path(), {}).empty());
    }

    void anInputIsReplacedOnlyThroughTheJournal() {
        const Scratch scratch;
        const std::string folder = scratch.copy(sample("huggingface"), "run") + "/checkpoint-150";
        const std::string original = describeTree(scratch.path());
        VERIFY_REFUSED(writeOutput(exportOf(folder, {folder + "/model.safetensors"}), true, {}), ErrorCode::Usage,
                       "also an input");
        const std::int64_t time = fileInfo(folder, {}).modifiedNs;
        writeOutput(resaveOf(folder, {.weightsOnly = true, .dtype = DType::BFloat16}), false, {});
        QVERIFY(!entryInfo(folder + "/optimizer.pt", {}));
        QVERIFY(readDocument(folder + "/model.safetensors", {})->tensors.at(0).tensor->dtype == DType::BFloat16);
        QCOMPARE(fileInfo(folder, {}).modifiedNs, time);
        undo(scratch.path(), {});
        COMPARE_TEXT(describeTree(scratch.path()), original);
    }

    void anOpenSluStepTakesItsLabelsAndTokenizer() {
        const Scratch scratch;
        writeOutput(resaveOf(sample("openslu/save/20261225090122643941/96"), {scratch.path("kept")}), false, {});
        COMPARE_TEXT(namesIn(scratch.path("kept")), "label.json model.pkl tokenizer.pkl train_state.pkl");
        const Choice kept = chooseCheckpoint(scratch.path("kept"), {});
        QVERIFY(kept.checkpoint->resumable && kept.checkpoint->step == 96);
    }

    void averageRefusesWhatDoesNotMatch() {
        const Scratch scratch;
        TorchFile file;
        const auto average = [&](const std::string& other) {
            file.write(scratch.path("a.pt"), other);
            file.write(scratch.path("b.pt"), dict({{"w", file.tensor({1, 2})}}));
            const std::array choices{chooseCheckpoint(scratch.path("a.pt"), {}),
                                     chooseCheckpoint(scratch.path("b.pt"), {})};
            writeOutput(
                planAverage(std::array{choices[0].checkpoint, choices[1].checkpoint}, {scratch.path("mean.csv")}, {}),
                true, {});
            return readFile(scratch.path("mean.csv"));
        };
        COMPARE_TEXT(average(dict({{"w", file.tensor({2, 6})}})), "1.5\n4\n");
        VERIFY_REFUSED(average(dict({{"v", file.tensor({2, 6})}})), ErrorCode::Usage, "a.pt: it lacks w");
        VERIFY_REFUSED(average(dict({{"w", file.tensor({2})}})), ErrorCode::Usage, "w is 1 here, but 2");
        VERIFY_REFUSED(average(dict({{"w", file.tensor({2, 6})}, {"v", file.tensor({1})}})), ErrorCode::Usage,
                       "it has v");
    }

    void whatCannotBeWrittenIsRefusedQuickly() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("vast.pt"), dict({{"w", file.tensor({1}, {1'000'000'000'000'000}, {0})}}));
        for (const char* output : {"w.safetensors", "w.ckpt", "w.csv"})
            VERIFY_REFUSED(exportOf(scratch.path("vast.pt"), {scratch.path(output)}), ErrorCode::Limit, "4 TiB");
        VERIFY_REFUSED(writeOutput(exportOf(sample("lightning"), {scratch.path("absent/../w.pt")}), false, {}),
                       ErrorCode::NotFound, "its folder does not exist");
        VERIFY_REFUSED(exportOf(sample("lightning"), {"w.air"}), ErrorCode::Unsupported, "Ascend hardware");
        VERIFY_ADVISED(exportOf(sample("lightning"), {"w.air"}), ErrorCode::Unsupported, Remedy::GiveGraph);
        VERIFY_ADVISED(exportOf(sample("lightning"), {"w.onnx"}), ErrorCode::Usage, Remedy::GiveGraph);
        VERIFY_REFUSED(exportOf(sample("lightning"), {"w.npz", "", DType::BFloat16}), ErrorCode::Unsupported,
                       "NumPy cannot hold");
    }
};

QTEST_APPLESS_MAIN(ExportAndResaveTest)
#include "tst_export_and_resave.moc"
