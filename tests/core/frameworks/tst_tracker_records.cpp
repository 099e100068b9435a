/// The readers of each tracker's files.
#include "core/base/checksum.h"
#include "core/containers/protobuf.h"
#include "core/frameworks/trackers/dvclive_plot.h"
#include "core/frameworks/trackers/hydra_job.h"
#include "core/frameworks/trackers/mlflow_stores.h"
#include "core/frameworks/trackers/run_place.h"
#include "core/frameworks/trackers/wandb_record.h"
#include "core/storage/database.h"
#include "tests/support/assertions.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cmath>
#include <filesystem>

#include <sys/stat.h>

using namespace cairn;
using namespace cairn::test;

namespace {

using Items = std::vector<std::pair<std::string, std::string>>;

std::string bytesField(std::uint64_t number, const std::string& payload) {
    return encodeVarint(number << 3 | 2) + encodeVarint(payload.size()) + payload;
}

std::string numberField(std::uint64_t number, std::uint64_t value) {
    return encodeVarint(number << 3) + encodeVarint(value);
}

/// A key's parts lie between bars.
std::string itemsOf(const Items& items) {
    std::string message;
    for (const auto& [key, json] : items) {
        std::string item;
        for (const std::string_view part : split(key, '|'))
            item += bytesField(2, std::string(part));
        message += bytesField(1, item + bytesField(16, json));
    }
    return message;
}

std::string row(std::uint64_t step, const Items& items) {
    return bytesField(2, itemsOf(items) + bytesField(2, numberField(1, step)));
}

/// Frames the messages as W&B does.
std::string recordFile(const std::vector<std::string>& messages) {
    constexpr std::size_t block = 32768;
    std::string file(":W&B\xE1\xBE\0", 7);
    for (std::string_view rest : messages) {
        for (bool isFirst = true; isFirst || !rest.empty(); isFirst = false) {
            if (block - file.size() % block < 7)
                file.append(block - file.size() % block, '\0');
            const std::string_view part = rest.substr(0, block - file.size() % block - 7);
            rest.remove_prefix(part.size());
            const std::string_view types = isFirst ? "\2\1" : "\3\4";
            const std::string chunk = types[rest.empty() ? 1 : 0] + std::string(part);
            const std::uint32_t checksum = crc32Of(chunk);
            const auto length = static_cast<std::uint16_t>(part.size());
            file.append(reinterpret_cast<const char*>(&checksum), 4).append(reinterpret_cast<const char*>(&length), 2);
            file += chunk;
        }
    }
    return file;
}

std::string readInto(WandbRecord& record, const std::string& file) {
    return readWandbFile(*memorySource(file), WandbPart::Whole, record, {});
}

History historyOf(const std::vector<std::string>& messages) {
    WandbRecord record;
    readInto(record, recordFile(messages));
    return record.rows.history();
}

/// Each point as "step:value", with "@epoch" where it has one.
std::string pointsOf(const History& history, std::string_view name) {
    const Curve* curve = history.find(name);
    std::string text;
    for (const Point& point : curve != nullptr ? *curve : Curve()) {
        text += fmt::format("{}{}:{}", text.empty() ? "" : " ", point.step, point.value);
        text += std::isnan(point.epoch) ? "" : fmt::format("@{}", point.epoch);
    }
    return text;
}

std::string textOf(const Properties& properties) {
    std::string text;
    for (const Property& property : properties)
        text += fmt::format("{}={};", property.name, property.text());
    return text;
}

/// Another program that has a database open.
class Writer {
public:
    explicit Writer(const std::string& path) { sqlite3_open(path.c_str(), &connection_); }
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    ~Writer() { sqlite3_close(connection_); }

    bool run(const char* statements) { return sqlite3_exec(connection_, statements, {}, {}, {}) == SQLITE_OK; }

private:
    sqlite3* connection_ = nullptr;
};

std::int64_t sumIn(Database database) {
    std::int64_t sum = 0;
    database.forEachRow("SELECT n FROM numbers", {}, [&](const DatabaseRow& one) { sum += one.integer(0); });
    return sum;
}

constexpr const char* loggedTable =
    "PRAGMA journal_mode = WAL; CREATE TABLE numbers (n); INSERT INTO numbers VALUES (1);"
    "PRAGMA wal_checkpoint; INSERT INTO numbers VALUES (2);";

} // namespace

class TrackerRecordsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aCountOfLogCallsIsNoStep() {
        const History bare = historyOf({row(0, {{"loss", "3"}}), row(1, {{"val_loss", "4"}}), row(2, {{"loss", "2"}})});
        QVERIFY(bare.axis == Axis::Row);
        const History stated = historyOf({row(100, {{"loss", "3"}}), row(200, {{"loss", "2"}})});
        QVERIFY(stated.axis == Axis::Step);
        COMPARE_TEXT(pointsOf(stated, "loss"), "100:3 200:2");
    }

    void aLoggedCounterIsTheAxis() {
        const History history = historyOf({row(0, {{"loss", "3"}, {"trainer/global_step", "49"}, {"epoch", "0"}}),
                                           row(1, {{"val_loss", "4"}, {"trainer/global_step", "60"}, {"epoch", "0"}})});
        QVERIFY(history.axis == Axis::Step);
        QCOMPARE(history.curves.size(), 2U);
        COMPARE_TEXT(pointsOf(history, "val_loss"), "60:4@0");
    }

    void aCounterMayLieInAGroup() {
        const History keras = historyOf({row(0, {{"epoch/val_loss", "3"}, {"epoch/epoch", "7"}})});
        COMPARE_TEXT(pointsOf(keras, "epoch/val_loss"), "7:3@7");
        const History timed = historyOf({row(0, {{"val_loss", "3"}, {"time/epoch", "7"}, {"epochs", "50"}})});
        COMPARE_TEXT(pointsOf(timed, "val_loss"), "0:3");
    }

    void aDeclaredAxisCounts() {
        const std::string metric = bytesField(12, bytesField(2, "*") + bytesField(4, "frames"));
        const History history = historyOf({metric, row(0, {{"reward", "3"}, {"frames", "1000"}})});
        COMPARE_TEXT(pointsOf(history, "reward"), "1000:3");
    }

    void aScoreNeverBorrowsAnEarlierStep() {
        const History history =
            historyOf({row(0, {{"loss", "3"}, {"step", "50"}}), row(1, {{"val_loss", "4"}, {"epoch", "1"}}),
                       row(2, {{"loss", "2"}, {"step", "100"}}), row(3, {{"val_loss", "5"}, {"epoch", "2"}})});
        QVERIFY(history.axis == Axis::Epoch);
        COMPARE_TEXT(pointsOf(history, "val_loss"), "1:4@1 2:5@2");
    }

    void aBatchNumberIsNoStep() {
        const History history = historyOf({row(0, {{"loss", "4"}, {"step", "0"}, {"epoch", "1"}}),
                                           row(1, {{"loss", "3"}, {"step", "1"}, {"epoch", "1"}}),
                                           row(2, {{"loss", "2"}, {"step", "0"}, {"epoch", "2"}})});
        QVERIFY(history.axis == Axis::Row);
        COMPARE_TEXT(pointsOf(history, "loss"), "0:4@1 1:3@1 2:2@2");
    }

    void aScoreThatIsLoggedApartGetsItsEpoch() {
        const History history = historyOf({row(0, {{"val_loss", "4"}}), row(1, {{"loss", "3"}, {"epoch", "1"}}),
                                           row(2, {{"val_loss", "5"}}), row(3, {{"loss", "2"}, {"epoch", "2"}})});
        COMPARE_TEXT(pointsOf(history, "val_loss"), "1:4@1 2:5@2");
    }

    void aResumedRunLosesWhatItAbandoned() {
        const auto epochs = [](int first, int last, const char* score) {
            std::vector<std::string> rows;
            for (int epoch = first; epoch <= last; ++epoch) {
                rows.push_back(row(rows.size(), {{"loss", "1"}}));
                rows.push_back(row(rows.size(), {{"loss", "1"}}));
                rows.push_back(row(rows.size(), {{"val_loss", score}, {"epoch", std::to_string(epoch)}}));
            }
            return recordFile(rows);
        };
        WandbRecord record;
        readInto(record, epochs(1, 4, "7"));
        record.rows.resume();
        readInto(record, epochs(2, 3, "8"));
        COMPARE_TEXT(pointsOf(record.rows.history(), "val_loss"), "2:7@1 5:8@2 8:8@3");
    }

    void onlyNumbersAreMetrics() {
        const std::string typed = bytesField(2, bytesField(1, bytesField(1, "typed") + numberField(5, 7)));
        const History history = historyOf({typed, row(1, {{"nan", "NaN"},
                                                          {"quoted", "\"-Infinity\""},
                                                          {"word", "\"7\""},
                                                          {"flag", "true"},
                                                          {"_runtime", "1.5"},
                                                          {"old", R"({"_type": "histogram", "size": 3})"},
                                                          {"image|_type", "\"image-file\""},
                                                          {"image|width", "32"},
                                                          {"val", R"({"acc": 0.5})"},
                                                          {"val|loss", "0.25"}})});
        std::string names;
        for (const auto& named : history.curves)
            names += fmt::format("{}={} ", named.first, named.second.at(0).value);
        COMPARE_TEXT(names, "nan=nan quoted=-inf typed=7 val.acc=0.5 val.loss=0.25 ");
    }

    void aSummaryOrAGoalStatesADirection() {
        const auto metric = [](const char* name, const std::string& rest) {
            return bytesField(12, bytesField(1, name) + rest);
        };
        WandbRecord record;
        readInto(record,
                 recordFile({metric("least", bytesField(7, numberField(1, 1))), metric("goal", numberField(8, 2)),
                             metric("both", bytesField(7, numberField(1, 1) + numberField(2, 1)))}));
        const std::map<std::string, Mode> expected{{"least", Mode::Min}, {"goal", Mode::Max}};
        QVERIFY(record.directions == expected);
    }

    void laterSettingsWinAndSecretsAreMasked() {
        const Items first{{"lr", "0.1"}, {"_wandb", R"({"t": 1})"}, {"net", R"({"depth": 2, "width": 3})"}};
        const Items later{{"lr", "0.2"}, {"net|depth", "4"}, {"credentials|user", "\"hunter2hunter2\""}};
        WandbRecord record;
        readInto(record, recordFile({bytesField(17, bytesField(4, itemsOf(first))), bytesField(5, itemsOf(later))}));
        COMPARE_TEXT(textOf(record.settings.properties()), "credentials.user=<hidden>;lr=0.2;net.depth=4;net.width=3;");
    }

    void aRecordThatIsCutShortGivesItsWholeRows() {
        const std::string padding = '"' + std::string(40'000, 'x') + '"';
        const std::string file =
            recordFile({row(0, {{"loss", "3"}}), row(1, {{"loss", "2"}, {"text", padding}}), row(2, {{"loss", "1"}})});
        for (const std::size_t size : {0UL, 3UL, 7UL, 10UL, 100UL, 32768UL, 32770UL, file.size() - 1, file.size()}) {
            WandbRecord record;
            COMPARE_TEXT(readInto(record, file.substr(0, size)), "");
            const char* expected = size >= 100 ? "0:3" : "";
            if (size > 40'000)
                expected = size == file.size() ? "0:3 1:2 2:1" : "0:3 1:2";
            COMPARE_TEXT(pointsOf(record.rows.history(), "loss"), expected);
        }
    }

    void aDamagedBlockIsLeftOutAndReported() {
        std::vector<std::string> rows;
        for (std::uint64_t call = 0; call < 4000; ++call)
            rows.push_back(row(call, {{"loss", std::to_string(call)}}));
        std::string file = recordFile(rows);
        file[40'000] = static_cast<char>(~file[40'000]);
        WandbRecord record;
        QVERIFY(!readInto(record, file).empty());
        const History history = record.rows.history();
        // The gap must not pass for steps that the loop chose.
        QVERIFY(history.axis == Axis::Row);
        QVERIFY(history.find("loss")->size() < 4000);
        QCOMPARE(history.find("loss")->back().value, 3999.0);
        QVERIFY(!readInto(record, "something else").empty());
    }

    void theFilesOfOldAndOnlineRunsAreRead() {
        const std::string config = "wandb_version: 1\n_wandb:\n  value:\n    cli: 1\nlr:\n  desc: null\n  value: 0.1\n"
                                   "net:\n  value:\n    depth: 2\napi_key:\n  value: hunter2hunter2\n";
        COMPARE_TEXT(textOf(unwrapWandbConfig(parseYaml(config))), "lr=0.1;net.depth=2;api_key=<hidden>;");
        WandbRecord record;
        parseWandbHistory("{\"loss\": 3, \"_step\": 10}\n{\"loss\": 2, \"_step\": 20}\n{\"lo", record, {});
        COMPARE_TEXT(pointsOf(record.rows.history(), "loss"), "10:3 20:2");
    }

    void mlflowsLinesHaveTwoToFiveFields() {
        LooseValues values;
        QCOMPARE(parseMlflowMetric("loss", "1 0.5\n2 nan 1\nrubbish\n3 -inf 2 data 1f\n4 0.1 3", values), 3U);
        COMPARE_TEXT(pointsOf(values.history(OwnStep::Stated), "loss"), "0:0.5 1:nan 2:-inf");
    }

    void aResultWithoutAStepIsNotOfTheFirstEpoch() {
        LooseValues values;
        parseMlflowMetric("val_loss", "1 0.5 0\n2 0.4 1\n", values);
        parseMlflowMetric("test_acc", "3 0.9 0\n", values);
        parseMlflowMetric("system/cpu", "1 50 7\n", values);
        QCOMPARE(values.history(OwnStep::Stated).curves.size(), 1U);
        LooseValues stepless;
        parseMlflowMetric("val_loss", "1 0.5 0\n2 0.4 0\n", stepless);
        const History history = stepless.history(OwnStep::Stated);
        QVERIFY(history.axis == Axis::Row);
        COMPARE_TEXT(pointsOf(history, "val_loss"), "0:0.5 1:0.4");
    }

    void mlflowsDatabaseGivesBackNanAndInfinity() {
        const std::string path = fixture("runs/mlflow-loop/mlflow.db");
        for (const StorePtr& store :
             {openMlflowDatabase(path, {}), openMlflowImage(fetchDatabase(path, {}), path, {})}) {
            const std::vector<RecordHead> heads = store->readHeads({});
            QCOMPARE(std::ranges::count(heads, true, &RecordHead::isDeleted), 1);
            const auto blown = std::ranges::find(heads, "blown", &RecordHead::name) - heads.begin();
            const FoundLog log = store->read(store->records().at(static_cast<std::size_t>(blown)), {});
            COMPARE_TEXT(pointsOf(log.history, "val/loss"), "1:1.5 2:inf 3:nan");
            COMPARE_TEXT(textOf(log.hyperparameters), "hub_token=<hidden>;lr=0.1;model.width=3;shuffle=True;");
        }
    }

    void aDatabaseIsReadWhileItIsWritten() {
        const Scratch scratch;
        const std::string path = scratch.path("what? 100% #1.db");
        Writer writer(path);
        QVERIFY(writer.run("CREATE TABLE numbers (n); INSERT INTO numbers VALUES (1)"));
        QVERIFY(writer.run("BEGIN; INSERT INTO numbers VALUES (2)"));
        const std::string before = describeTree(scratch.path());
        QCOMPARE(sumIn({path, {}}), 1);
        COMPARE_TEXT(describeTree(scratch.path()), before);
        QVERIFY(writer.run("COMMIT"));
        QCOMPARE(sumIn({path, {}}), 3);
    }

    void aWriteAheadLogIsReadAndNoFileChanges() {
        const Scratch scratch;
        makeFolder(scratch.path("live"));
        {
            Writer writer(scratch.path("live/a.db"));
            QVERIFY(writer.run(loggedTable));
            QVERIFY(writer.run("BEGIN; INSERT INTO numbers VALUES (4)"));
            QCOMPARE(sumIn({scratch.path("live/a.db"), {}}), 3);
            scratch.copy(scratch.path("live"), "crashed");
            removePath(scratch.copy(scratch.path("live"), "copied") + "/a.db-shm");
        }
        const std::string before = describeTree(scratch.path());
        for (const std::string folder : {"live", "crashed", "copied"})
            QCOMPARE(sumIn({scratch.path(folder + "/a.db"), {}}), 3);
        COMPARE_TEXT(describeTree(scratch.path()), before);

        const std::string path = scratch.path("crashed/a.db");
        const std::string image = fetchDatabase(path, {});
        QCOMPARE(sumIn({image, path, {}}), 1);
        QVERIFY(hasPendingChanges(path, {}) && !hasPendingChanges(scratch.path("live/a.db"), {}));
    }

    void aBadDatabaseIsRefusedByName() {
        const Scratch scratch;
        const std::string endless = scratch.path("endless.db");
        QVERIFY(Writer(endless).run(
            "CREATE VIEW numbers AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT n FROM c"));
        VERIFY_REFUSED(sumIn({endless, {}}), ErrorCode::Corrupt, endless);
        const std::string prose = scratch.write("prose.db", std::string(2000, 'x'));
        VERIFY_REFUSED(sumIn({prose, {}}), ErrorCode::Corrupt, prose);
        QCOMPARE(::mkfifo((prose + "-wal").c_str(), 0600), 0);
        VERIFY_REFUSED(sumIn({prose, {}}), ErrorCode::Unsupported, prose);
    }

    void dvclivesTablesMayHaveTimesAndTexts() {
        LooseValues values;
        QVERIFY(parseDvcLivePlot("val/loss", "timestamp\tstep\tloss\n17\t0\t0.5\n18\t1\tnan\n19\t2", values).empty());
        QVERIFY(parseDvcLivePlot("epoch", "step\tepoch\n0\t7\n1\t8\n", values).empty());
        QVERIFY(parseDvcLivePlot("phase", "step\tphase\n0\twarm\n", values).empty());
        QVERIFY(parseDvcLivePlot("acc", "Acc;Step\n0,5;0\n", values).empty());
        QCOMPARE(parseDvcLivePlot("other", "a\tb\n0\t1\n", values).size(), 1U);
        const History history = values.history(OwnStep::Stated);
        QCOMPARE(history.curves.size(), 2U);
        COMPARE_TEXT(pointsOf(history, "val/loss"), "0:0.5@7 1:nan@8");
        COMPARE_TEXT(pointsOf(history, "acc"), "0:0.5@7");
    }

    void hydrasOverridesMakeALabel() {
        COMPARE_TEXT(parseHydraOverrides("[]\n"), "");
        COMPARE_TEXT(parseHydraOverrides("- lr=0.1\n- '+tags=[a, b]'\n- db.password=12345\n- ~logger\n"),
                     "lr=0.1 +tags=[a, b] db.password=<hidden> ~logger");
    }

    void hydrasReferencesAreFilledIn() {
        const std::string config =
            "a: ${b}\nb: ${n}\nn: 3\ndir: x/${n}/${now:%H}\nloop: ${loop}\npassword: hunter2hunter2\n"
            "copy: pre-${password}\n";
        COMPARE_TEXT(textOf(resolveInterpolations(parseYaml(config))),
                     "a=3;b=3;n=3;dir=x/3/${now:%H};loop=${loop};password=<hidden>;copy=pre-<hidden>;");
    }

    void onlyAnOutputSettingNamesAFolder() {
        const Properties settings = parseYaml("output_dir: ./a/\nresume_dir: b\nmodel_path: c\ndata:\n  out_dir: d\n"
                                              "trainer:\n  dirpath: e\\f\npretrained_model_dir: g\n");
        const std::vector<std::string> expected{"a", "e/f"};
        QVERIFY(outputFoldersIn(settings) == expected);
        for (const char* recorded : {"runs/a", "../runs/a", "/new/p/runs/a", "/old/q/runs/a", "C:/old/runs/a"})
            QVERIFY2(namesFolder(recorded, "/new/p/runs/a", "/new/p"), recorded);
        for (const char* recorded : {"runs", "runs/aa", "uns/a", "/old/q/other/a"})
            QVERIFY2(!namesFolder(recorded, "/new/p/runs/a", "/new/p"), recorded);
        QVERIFY(namesFolder("runs/a", "/p/runs/a", "/p/runs"));
        QVERIFY(!namesFolder("runs/a", "/home/p/runs/a", "/home"));
        QVERIFY(namesFolder("/old/p/checkpoints", "/new/p/checkpoints", "/new/p"));
        QVERIFY(!namesFolder("/scratch/checkpoints", "/new/p/checkpoints", "/new/p"));
        QVERIFY(!namesFolder("checkpoints", "/new/p/a/checkpoints", "/new/p"));
    }
};

QTEST_GUILESS_MAIN(TrackerRecordsTest)
#include "tst_tracker_records.moc"
