#include "core/engine/json.h"
#include "core/hosts/routing_engine.h"
#include "core/storage/path.h"
#include "tests/core/engine/json_engine.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/torch_writer.h"

#include <cmath>
#include <limits>

using namespace cairn;
using namespace cairn::test;
using namespace std::string_literals;

namespace {

template <class Value>
Value roundTrip(const Value& value) {
    return fromJsonText(toJsonText(value)).template get<Value>();
}

/// Everything that an engine answers, rows included.
template <class Request>
std::string answerOf(Engine& engine, const Request& question) {
    std::string text;
    const auto result =
        engine.ask(question, {}, [&](const typename Call<Request>::Row& row) { text += toJsonText(row); });
    return text + toJsonText(result);
}

/// A path that a host's answer leaves as it is would name a file of this machine.
template <class Request>
void compareEngines(const Request& question) {
    LocalEngine local;
    JsonEngine far;
    const std::string expected = answerOf(local, question);
    COMPARE_TEXT(answerOf(far, question), expected);

    const QByteArray here = QByteArray::fromStdString('"' + sample());
    const QByteArray there = QByteArray::fromStdString("\"ssh://host" + sample());
    const std::string asked = QByteArray::fromStdString(toJsonText(question)).replace(here, there).toStdString();
    qputenv("CAIRN_SSH_COMMAND", QByteArray::fromStdString("PATH=" + parentPath(cairnProgram()) + ":$PATH exec sh #"));
    const std::string answer = answerOf(*makeRoutingEngine({}), fromJsonText(asked).template get<Request>());
    // A quote with a backslash lies in a line of Python, which is for running on the host.
    COMPARE_TEXT(
        answer,
        QByteArray::fromStdString(expected).replace(here, there).replace('\\' + there, '\\' + here).toStdString());
}

Subject subjectAt(Engine& engine, const std::string& path) {
    return engine.ask(request::FindSubject{path}, {});
}

/// The first tensor of a checkpoint's first file.
TensorSource firstTensorOf(Engine& engine, const std::string& path) {
    const OpenedFile opened = engine.ask(request::ReadDetails{subjectAt(engine, path)}, {}).files.at(0);
    return {{opened.file, opened.tensors.at(0).info.name}};
}

std::vector<double> firstValues(Engine& engine, const TensorSource& source, std::int64_t count) {
    return engine.ask(request::ReadTile{source, {}, {0, 0, 1, count}, {1, count}}, {}).values;
}

void writeVector(const std::string& path, const std::vector<float>& values) {
    TorchFile file;
    file.write(path, dict({{"weight", file.tensor(values)}}));
}

} // namespace

class EngineTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void numbersCrossExactly() {
        using Limits = std::numeric_limits<double>;
        const std::vector<double> numbers{Limits::infinity(), -Limits::infinity(), Limits::max(), Limits::denorm_min(),
                                          0.1 + 0.2};
        QVERIFY(roundTrip(numbers) == numbers);
        QVERIFY(std::isnan(roundTrip(Limits::quiet_NaN())) && std::isnan(roundTrip(-Limits::quiet_NaN())));
        QVERIFY(std::signbit(roundTrip(-0.0)));
        const FileInfo file{FileType::Regular, UINT64_MAX, INT64_MIN, {UINT64_MAX - 1, (1ULL << 53) + 1}};
        QVERIFY(roundTrip(file) == file);
        const Properties settings{{"a", 3.0}, {"b", std::int64_t{3}}, {"c", "nan"s}, {"d", true}, {"e", {}, SIZE_MAX}};
        QVERIFY(roundTrip(settings) == settings);
    }

    void anyBytesCrossAsValuesAndAsKeys() {
        for (const std::string& text :
             {"caf\xe9"s, "模型\xff\xed\xa0\x80"s, "\0nan"s, "\0"s + "00", "a\0"s, "\x1b\"\\"s, ""s}) {
            const std::map<std::string, std::string> map{{text, text}};
            QVERIFY(roundTrip(map) == map);
        }
        QVERIFY(errorOf([] { fromJsonText(R"("a\u0000z")"); }));
    }

    void aPathThatIsNotUtf8IsRead() {
        const Scratch scratch;
        writeVector(scratch.path("caf\xe9.pt"), {INFINITY, NAN});
        JsonEngine engine;
        const TensorSource source = firstTensorOf(engine, scratch.path("caf\xe9.pt"));
        COMPARE_TEXT(source.tensor.file.path, scratch.path("caf\xe9.pt"));
        const std::vector<double> values = firstValues(engine, source, 2);
        QVERIFY(std::isinf(values.at(0)) && std::isnan(values.at(1)));
    }

    void anErrorKeepsItsCodePathAndRemedy() {
        const Error sent(ErrorCode::NoSpace, "cause", "caf\xe9", {Remedy::Undo, "folder"});
        const Error received = roundTrip(sent);
        COMPARE_TEXT(received.what(), sent.what());
        QVERIFY(received.code() == sent.code() && received.path() == sent.path() && received.advice() == sent.advice());

        JsonEngine engine;
        const Error refusal = errorOf([&] { engine.ask(request::Choose{sample("sweep")}, {}); }).value();
        QVERIFY(refusal.advice().remedy == Remedy::NameOneRun && refusal.path() == sample("sweep"));
    }

    void aStoppedCallIsCancelled() {
        const std::stop_source stopper;
        std::stop_source(stopper).request_stop();
        Context context;
        context.stop = stopper.get_token();
        JsonEngine engine;
        QVERIFY_THROWS_EXCEPTION(Cancelled, engine.ask(request::Scan{{sample()}}, context));
    }

    void readingCallsAnswerAsTheyDoLocally() {
        using request::Purpose;
        compareEngines(request::Scan{{sample()}});
        const std::vector<RunPtr> runs = LocalEngine().ask(request::Scan{{sample()}}, {}).runs;
        compareEngines(request::RankRuns{runs, {{parseCondition("lr>0.02")}, "width"}});
        compareEngines(request::Scan{{sample("fastnlp")}, {{}, Mode::Max, {NamePattern("epoch_{epoch}.pkl")}}});
        for (const Purpose purpose : {Purpose::Best, Purpose::Resume, Purpose::Show, Purpose::Read})
            compareEngines(request::Choose{sample("lightning"), {}, purpose});
        compareEngines(request::ChooseBestSound{{sample("lightning")}, {}, 2});
        compareEngines(request::FindDumps{sample("dumps")});
        compareEngines(request::ListTensors{sample("huggingface"), "*wte*", true, true});

        LocalEngine engine;
        for (const char* name : {"lightning", "huggingface", "openslu", "fastnlp", "mindspore"}) {
            compareEngines(request::ReadDetails{subjectAt(engine, sample(name)), false, 3});
            compareEngines(request::OfferExport{subjectAt(engine, sample(name))});
            compareEngines(request::Check{engine.ask(request::Scan{{sample(name)}}, {}).runs});
        }
        const Subject dumps = subjectAt(engine, sample("dumps"));
        compareEngines(request::Compare{dumps, dumps, {{0.5, 0.25}}});
    }

    void aPlanIsAppliedOnceAndNotAfterItIsDropped() {
        const Scratch scratch;
        JsonEngine engine;
        const request::PlanExport exporting{subjectAt(engine, sample("lightning")), {.output = scratch.path("w.npz")}};
        const HeldId dropped = engine.ask(exporting, {}).plan;
        engine.drop(dropped);
        QCOMPARE(errorOf([&] { engine.ask(request::Apply{dropped}, {}); }).value().code(), ErrorCode::NotFound);
        COMPARE_TEXT(namesIn(scratch.path()), "");

        const PlannedOutput planned = engine.ask(exporting, {});
        engine.ask(request::Apply{planned.plan}, {});
        QCOMPARE(readFile(scratch.path("w.npz")).size(), planned.bytes);
        QCOMPARE(errorOf([&] { engine.ask(request::Apply{planned.plan}, {}); }).value().code(), ErrorCode::NotFound);
    }

    void aPruneIsUndoneAndPurged() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("fastnlp"), "run");
        const std::string original = describeTree(run);
        JsonEngine engine;
        const auto prune = [&] {
            const HeldId survey = engine.ask(request::StartSurvey{run}, {});
            const PlannedPrune planned = engine.ask(request::PlanPrune{survey, {.keepBest = 3}}, {});
            engine.ask(request::Apply{planned.plan}, {});
            return planned.decisions;
        };
        const std::size_t removed = prune().count(Action::Remove);
        QVERIFY(removed > 0);
        COMPARE_TEXT(engine.ask(request::FindTrashAbove{run + "/train"}, {}), run);
        for (const bool isDryRun : {true, false})
            QCOMPARE(engine.ask(request::Undo{run, isDryRun}, {}).value().restored.size(), removed);
        COMPARE_TEXT(describeTree(run), original);

        const std::uint64_t freed = prune().bytesFreed;
        for (const bool isDryRun : {true, false})
            QCOMPARE(engine.ask(request::Purge{run, isDryRun}, {}).bytes, freed);
        QVERIFY(!engine.ask(request::Undo{run}, {}));
    }

    void anArchiveIsUnpackedOnce() {
        const Scratch scratch;
        JsonEngine engine;
        const request::Unpack unpacking{fixture("archives/run.tar.gz"), scratch.path("run")};
        QCOMPARE(engine.ask(unpacking, {}).extracted.files, 5U);
        QVERIFY(engine.ask(unpacking, {}).wasSkipped);
    }

    void aTensorsNameHoldsInAnyEngineUntilItsFileChanges() {
        const Scratch scratch;
        writeVector(scratch.path("a.pt"), {1, 2});
        JsonEngine first;
        const TensorSource source = firstTensorOf(first, scratch.path("a.pt"));
        JsonEngine second;
        QCOMPARE(firstValues(second, source, 2), (std::vector<double>{1, 2}));

        writeVector(scratch.path("b.pt"), {3, 4});
        renamePath(scratch.path("b.pt"), scratch.path("a.pt"));
        JsonEngine third;
        for (JsonEngine* engine : {&first, &third})
            QCOMPARE(errorOf([&] { firstValues(*engine, source, 2); }).value().code(), ErrorCode::Changed);
    }

    void weightsThatAreJoinedFromRanksAreFoundAgain() {
        JsonEngine first;
        const TensorSource source = firstTensorOf(first, fixture("runs/deepspeed-zero3/global_step10"));
        QVERIFY(!source.tensor.file.joinedFrom.empty());
        JsonEngine second;
        QCOMPARE(firstValues(second, source, 2), firstValues(first, source, 2));
    }
};

QTEST_GUILESS_MAIN(EngineTest)
#include "tst_engine.moc"
