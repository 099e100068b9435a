#include "core/base/unicode.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/torch_writer.h"

#include <QJsonArray>
#include <QProcess>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

using namespace cairn;
using namespace cairn::test;

namespace {

struct Screen {
    unsigned short columns = 80;
    unsigned short rows = 1000;
    std::string pager = "false";
};

/// Runs Cairn among the samples, with a pseudo-terminal as its standard output.
Outcome onTerminal(const QStringList& arguments, const Screen& screen = {}) {
    const int master = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    ::grantpt(master);
    ::unlockpt(master);
    const winsize size{screen.rows, screen.columns, 0, 0};
    ::ioctl(master, TIOCSWINSZ, &size);
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"COLUMNS", "LINES", "LESS"})
        environment.remove(name);
    environment.insert("NO_COLOR", "1");
    environment.insert("CAIRN_PAGER", QString::fromStdString(screen.pager));
    QProcess process;
    process.setProcessEnvironment(environment);
    process.setWorkingDirectory(QString::fromStdString(sample()));
    process.setStandardOutputFile(::ptsname(master));
    process.start(QString::fromStdString(cairnProgram()), arguments);
    process.waitForStarted(-1);
    Outcome outcome;
    std::array<char, 4096> piece{};
    for (ssize_t count = 0; (count = ::read(master, piece.data(), piece.size())) > 0 || (count < 0 && errno == EINTR);)
        outcome.output.append(piece.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    std::erase(outcome.output, '\r');
    process.waitForFinished(-1);
    outcome.code = process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1;
    outcome.errors = process.readAllStandardError().toStdString();
    ::close(master);
    return outcome;
}

Outcome onSamples(const std::vector<std::string>& arguments) {
    return runCairn(arguments, sample());
}

std::size_t linesIn(const std::string& text) {
    return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

/// The first line that is too wide, or "". A path stays whole, so that it can be copied.
std::string firstTooWide(const std::string& text, std::size_t columns) {
    for (const std::string_view line : split(text, '\n')) {
        const bool isPath = line.starts_with("Best: ") || !contains(trimmed(line), " ");
        if (terminalWidth(line) > columns && !isPath)
            return std::string(line);
    }
    return {};
}

} // namespace

class TerminalTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { qunsetenv("COLUMNS"); }

    void outputFitsTheWidth() {
        const std::vector<QStringList> commands{{"ls", "."},        {"ls", "fastnlp"},   {"ls", "sweep/lr0.03-width6"},
                                                {"runs", "."},      {"show", "openslu"}, {"show", "huggingface"},
                                                {"check", "sweep"}, {"ls", "--help"}};
        for (const QStringList& command : commands) {
            const Outcome outcome = onTerminal(command, {.columns = 70});
            QVERIFY(linesIn(outcome.output) > 5);
            COMPARE_TEXT(firstTooWide(outcome.output, 70), "");
        }
    }

    void aLongNameLosesItsMiddleOnlyOnATerminal() {
        const Scratch scratch;
        std::string name = "start";
        for (int i = 0; i < 30; ++i)
            name += "模型";
        name += "_epoch_1.pt";
        writeTraining(scratch.path(name), {.epoch = 1});
        const QString folder = QString::fromStdString(scratch.path());
        const std::string shown = onTerminal({"ls", folder}, {.columns = 60}).output;
        COMPARE_TEXT(firstTooWide(shown, 60), "");
        QVERIFY(contains(shown, "start") && contains(shown, "_epoch_1.pt") && !contains(shown, "\\x"));
        VERIFY_CONTAINS(onTerminal({"ls", folder, "--all"}, {.columns = 60}).output, name);
        VERIFY_CONTAINS(runCairn({"ls", scratch.path()}).output, name);
    }

    void onlyLongOutputForPeopleIsPaged() {
        const Screen small{.rows = 5, .pager = "echo $LESS; sed 's/^/paged /'"};
        const auto isPaged = [&](const QStringList& arguments) {
            return onTerminal(arguments, small).output.starts_with("FRX\npaged ");
        };
        QVERIFY(isPaged({"ls", "."}));
        QVERIFY(isPaged({"runs", "--help"}));
        QVERIFY(!isPaged({"tensors", "huggingface/checkpoint-150", "--match", "*wte*"}));
        QVERIFY(!isPaged({"ls", ".", "--no-pager"}));
        QVERIFY(!isPaged({"--no-pager", "ls", "."}));
        QVERIFY(!isPaged({"ls", ".", "--json"}));
        QVERIFY(!isPaged({"prune", "sweep", "--keep-best", "1"}));
        QVERIFY(!isPaged({"check", "sweep"}));
    }

    void aPagerThatLeavesOrIsMissingIsNoError() {
        const Scratch scratch;
        TorchFile file;
        std::vector<std::pair<std::string, std::string>> tensors;
        tensors.reserve(2000);
        for (int i = 0; i < 2000; ++i)
            tensors.emplace_back(std::string(80, 'w') + std::to_string(i), file.tensor({1}));
        file.write(scratch.path("many.pt"), dict(tensors));
        const Outcome left =
            onTerminal({"tensors", QString::fromStdString(scratch.path("many.pt"))}, {.rows = 5, .pager = "true"});
        QCOMPARE(left.code, 0);
        COMPARE_TEXT(left.output + left.errors, "");

        const std::string whole = onTerminal({"ls", "."}).output;
        for (const char* pager : {"", "cat", "/no/such/pager"})
            COMPARE_TEXT(onTerminal({"ls", "."}, {.rows = 5, .pager = pager}).output, whole);
        QCOMPARE(onTerminal({"check", "sweep", "--all"}, {.rows = 5, .pager = "true"}).code, 1);
    }

    void longListingsAreFoldedUntilAllIsAskedFor() {
        for (const std::vector<std::string>& command :
             {std::vector<std::string>{"ls", "."}, {"show", "huggingface"}, {"check", "."}}) {
            const std::size_t folded = linesIn(onSamples(command).output);
            QVERIFY(folded < 60);
            QVERIFY(linesIn(onSamples({command[0], command[1], "--all"}).output) > 2 * folded);
        }
        QVERIFY(!contains(onSamples({"check", "openslu"}).output, "LinearClassifier"));
        VERIFY_CONTAINS(onSamples({"check", "openslu", "--all"}).output, "LinearClassifier");
    }

    void oneSaveOfARunIsNotCalledItsBest() {
        const std::string output = onSamples({"ls", "huggingface/checkpoint-550"}).output;
        QVERIFY2(!contains(output, "best") && !contains(output, "latest"), output.c_str());
    }

    void runsPrintsTheDocumentedKeys() {
        const QJsonArray runs =
            onSamples({"runs", "sweep", "--where", "lr<0.1", "--sort", "-lr", "--json"}).json()["runs"].toArray();
        QCOMPARE(runs.size(), 3);
        const QJsonObject first = runs[0].toObject();
        QCOMPARE(first["name"], "lr0.05-width8");
        QCOMPARE(first["rank"], 1);
        QCOMPARE(first["mode"], "min");
        QCOMPARE(first["score"], first["metrics"]["val_loss"]);
        COMPARE_TEXT(first["best"].toString().toStdString() + '\n', onSamples({"best", "sweep"}).output);
        QCOMPARE(first["hyperparameters"].toObject(), QJsonObject({{"lr", 0.05}, {"width", 8}}));
        QVERIFY(first["findings"].isArray() && first["bytes"].toInt() > 0);

        const std::string csv = onSamples({"runs", "sweep", "--csv"}).output;
        QCOMPARE(linesIn(csv), 5);
        VERIFY_CONTAINS(csv, ",lr,width\n1,lr0.05-width8,");
        QCOMPARE(onSamples({"runs", "sweep", "--where", "lr is small"}).code, 2);
    }

    void aLoggedScoreSaysHowItWasMatched() {
        const QJsonValue run = onSamples({"ls", "lightning", "--json"}).json()["runs"].toArray().first();
        const QJsonValue log = run["logs"][0];
        const QJsonValue match = run["checkpoints"][0]["metrics"]["val_acc"]["match"];
        QCOMPARE(log["matched"], true);
        QCOMPARE(log["proof"], "rule");
        QCOMPARE(match["log"], log["path"]);
        QCOMPARE(match["counter"], "step");
        QCOMPARE(match["position"], 119);
        for (const char* command : {"ls", "show"})
            VERIFY_CONTAINS(onSamples({command, "lightning"}).output, "metrics.csv");
    }

    void everyCommandHasExamplesThatUseItsOwnFlags() {
        for (const std::string command :
             {"gui",    "ls",   "runs",  "best",   "show",   "tensors", "check",  "diff", "quant", "prune",
              "repair", "undo", "purge", "export", "resave", "average", "unpack", "rm",   "pin",   "unpin"}) {
            const Outcome help = runCairn({"help", command});
            QCOMPARE(help.code, 0);
            const std::string examples = help.output.substr(0, help.output.find("\nFlags\n"));
            VERIFY_CONTAINS(examples, "\n  cairn " + command + ' ');
            for (const std::string_view word :
                 split(std::string_view(examples).substr(examples.find("\nExamples\n")), ' ')) {
                if (word.starts_with("--"))
                    VERIFY_CONTAINS(help.output.substr(examples.size()), split(word, '\n').front());
            }
        }
    }

    void unpackNamesTheFlagThatChoosesAnotherFolder() {
        const Scratch scratch;
        scratch.write("run.tar", std::string(1024, '\0'));
        scratch.write("run/notes.txt", "mine");
        VERIFY_CONTAINS(runCairn({"unpack", "run.tar"}, scratch.path()).errors, " -o");
    }

    void aSlipGetsASuggestion() {
        VERIFY_CONTAINS(runCairn({"verify", "x"}).errors, "`cairn check`");
        VERIFY_CONTAINS(runCairn({"rnus", "x"}).errors, "`cairn runs`");
        const Outcome flag = onSamples({"prune", "sweep", "--keepbest=1"});
        QCOMPARE(flag.code, 2);
        VERIFY_CONTAINS(flag.errors, "--keep-best?");
        VERIFY_CONTAINS(onSamples({"best", "sweep", "--metric", "val/acc"}).errors, "val_acc?");
    }
};

QTEST_GUILESS_MAIN(TerminalTest)
#include "tst_terminal.moc"
