#include "core/base/checksum.h"
#include "core/ops/unpack/unpack.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/lock_file.h"
#include "core/storage/local/process.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"

#include <QProcess>

#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <random>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace cairn;
using namespace cairn::test;

namespace {

struct Member {
    std::string name;
    char type = '0';
    std::string content; ///< Or a link's target.
    std::optional<std::uint64_t> claimedSize;
};

/// Holds what no archiver would write.
std::string tarOf(const std::vector<Member>& members) {
    std::string bytes;
    for (const Member& member : members) {
        const std::string data = member.type == '0' ? member.content : "";
        std::string header(512, '\0');
        const auto put = [&](std::size_t at, const std::string& text) { header.replace(at, text.size(), text); };
        put(0, member.name);
        put(100, "0004700");
        put(124, fmt::format("{:012o}{:011o} {:8}{}", member.claimedSize.value_or(data.size()), 1'700'000'000, "",
                             member.type));
        put(157, member.type == '0' ? "" : member.content);
        put(257, std::string("ustar\00000", 8));
        unsigned sum = 0;
        for (const unsigned char byte : header)
            sum += byte;
        put(148, fmt::format("{:06o}", sum) + '\0');
        bytes += header + data + std::string(-data.size() % 512, '\0');
    }
    return bytes + std::string(1024, '\0');
}

std::string contentsOf(const std::string& folder) {
    std::map<std::string, std::uint32_t> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file() && entry.path().filename() != ".cairn-unpacked")
            files[entry.path().lexically_relative(folder)] = crc32Of(readFile(entry.path()));
    }
    std::string text;
    for (const auto& [name, crc] : files)
        text += fmt::format("{} {}\n", name, crc);
    return text;
}

std::string archived(const Scratch& scratch, const std::string& name) {
    return scratch.copy(fixture("archives/" + name), name);
}

std::string compressed(const QString& program, const std::string& bytes) {
    QProcess compressor;
    compressor.start(program, {"-c"});
    compressor.write(QByteArray::fromStdString(bytes));
    compressor.closeWriteChannel();
    compressor.waitForFinished();
    return compressor.readAllStandardOutput().toStdString();
}

/// Compressors store these as they are, so only a checksum shows a flipped bit.
std::string noise(std::size_t size) {
    std::mt19937 random(static_cast<unsigned>(size));
    std::string bytes(size, '\0');
    std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
    return bytes;
}

void addCompressors() {
    QTest::addColumn<QString>("program");
    for (const char* program : {"gzip", "bzip2", "xz", "zstd"}) {
        if (findProgram(program))
            QTest::newRow(program) << program;
    }
}

/// Makes `flock` fail in this process and its children, as it does on Lustre without the option.
void takeAwayFlock() {
    std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_flock, 0, 1),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter{steps.size(), steps.data()};
    if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        ::_exit(1);
}

} // namespace

class UnpackTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anArchiveIsExtractedOnce() {
        for (const char* name : {"run.zip", "run.tar.gz", "run.tar.xz"}) {
            const Scratch scratch;
            const std::string archive = archived(scratch, name);
            VERIFY_CONTAINS(runCairn({"unpack", archive, "--dry-run"}).output, "Would extract");
            QCOMPARE(listNames(scratch.path(), {}).size(), 1U);
            VERIFY_CONTAINS(runCairn({"unpack", archive}).output, ": 5 files, ");
            COMPARE_TEXT(contentsOf(scratch.path("run/réglage")), contentsOf(sample("sweep/lr0.02-width4")));
            QCOMPARE(listNames(scratch.path(), {}).size(), 2U);
            const std::string before = describeTree(scratch.path());
            QVERIFY(runCairn({"unpack", archive, "--json"}).json()["skipped"].toBool());
            COMPARE_TEXT(describeTree(scratch.path()), before);
        }
    }

    void eightProcessesShareOneExtraction() {
        const Scratch scratch;
        const std::string archive = archived(scratch, "run.tar.gz");
        std::array<QProcess, 8> workers;
        {
            const LockFile lock(scratch.path(fmt::format(".cairn-lock-{:08x}", crc32Of("run"))), {}, {});
            for (QProcess& worker : workers) {
                worker.setReadChannel(QProcess::StandardError);
                worker.start(QString::fromStdString(cairnProgram()), {"unpack", QString::fromStdString(archive)});
                QVERIFY(worker.waitForReadyRead() && worker.readAll().contains("waiting"));
            }
        }
        int extractions = 0;
        for (QProcess& worker : workers) {
            QVERIFY(worker.waitForFinished() && worker.exitCode() == 0);
            extractions += worker.readAllStandardOutput().startsWith("Extracted") ? 1 : 0;
        }
        QCOMPARE(extractions, 1);
        COMPARE_TEXT(contentsOf(scratch.path("run/réglage")), contentsOf(sample("sweep/lr0.02-width4")));
        QCOMPARE(listNames(scratch.path(), {}).size(), 2U);
    }

    void processesShareOneExtractionWithoutFlock() {
        const Scratch scratch;
        const std::string archive = archived(scratch, "run.tar.gz");
        std::array<QProcess, 4> workers;
        for (QProcess& worker : workers) {
            worker.setChildProcessModifier(takeAwayFlock);
            worker.start(QString::fromStdString(cairnProgram()), {"unpack", QString::fromStdString(archive), "--json"});
        }
        int extractions = 0;
        for (QProcess& worker : workers) {
            QVERIFY(worker.waitForFinished() && worker.exitCode() == 0);
            extractions += Outcome{0, worker.readAll().toStdString()}.json()["applied"].toBool() ? 1 : 0;
        }
        QCOMPARE(extractions, 1);
        COMPARE_TEXT(contentsOf(scratch.path("run/réglage")), contentsOf(sample("sweep/lr0.02-width4")));
        QCOMPARE(listNames(scratch.path(), {}).size(), 2U);
    }

    void aRivalThatNoLockKeepsOutDoesNoHarm() {
        const Scratch scratch;
        const std::string archive = archived(scratch, "run.zip");
        // With its lock file gone, this process looks to the rival as it would from another machine.
        int rivalsCode = -1;
        const auto letRivalIn = [&](Progress) {
            if (rivalsCode >= 0)
                return;
            removePath(scratch.path(fmt::format(".cairn-lock-{:08x}", crc32Of("run"))));
            rivalsCode = runCairn({"unpack", archive}).code;
        };
        QVERIFY(unpack(archive, {}, Context().reportingTo(letRivalIn)).wasSkipped);
        QCOMPARE(rivalsCode, 0);
        COMPARE_TEXT(contentsOf(scratch.path("run/réglage")), contentsOf(sample("sweep/lr0.02-width4")));
        QCOMPARE(listNames(scratch.path(), {}).size(), 2U);
    }

    void anotherTakesOverFromOneThatDied() {
        const Scratch scratch;
        const std::string archive = archived(scratch, "run.zip");
        const pid_t child = ::fork();
        if (child == 0) {
            unpack(archive, {}, Context().reportingTo([](Progress) { ::raise(SIGKILL); }));
            ::_exit(0);
        }
        int status = 0;
        ::waitpid(child, &status, 0);
        QVERIFY(WIFSIGNALED(status) && listNames(scratch.path(), {}).size() == 3 &&
                !entryInfo(scratch.path("run"), {}));
        QVERIFY(!unpack(archive, {}, {}).wasSkipped);
        COMPARE_TEXT(contentsOf(scratch.path("run/réglage")), contentsOf(sample("sweep/lr0.02-width4")));
        QCOMPARE(listNames(scratch.path(), {}).size(), 2U);
    }

    void nothingLandsOutside() {
        const Scratch scratch;
        const std::vector<std::vector<Member>> archives{{{"../evil", '0', "x"}},
                                                        {{"a/../../evil", '0', "x"}},
                                                        {{"..\\evil", '0', "x"}},
                                                        {{scratch.path("evil"), '0', "x"}},
                                                        {{"door", '2', scratch.path()}, {"door/evil", '0', "x"}},
                                                        {{"door/evil", '0', "x"}, {"door", '2', ".."}},
                                                        {{"twin", '1', "../a.tar"}}};
        for (std::vector<Member> members : archives) {
            members.insert(members.begin(), {"fine", '0', "x"});
            VERIFY_REFUSED(unpack(scratch.write("a.tar", tarOf(members)), {}, {}), ErrorCode::Corrupt,
                           "outside the target");
            QCOMPARE(listNames(scratch.path(), {}).size(), 1U);
        }
    }

    void linksAndTimesAreKeptWhereTheyStayInside() {
        const Scratch scratch;
        const UnpackReport report = unpack(scratch.write("a.tar", tarOf({{"./d/f", '0', "old"},
                                                                         {"d/f", '0', "new"},
                                                                         {"twin", '1', "d/f"},
                                                                         {"d/f", '1', "d/f"},
                                                                         {"d/up", '2', ".."},
                                                                         {"d/last", '2', "./../twin"},
                                                                         {"out", '2', "d/up/.."},
                                                                         {"abs", '2', "/etc"},
                                                                         {"pipe", '6'}})),
                                           {}, {});
        COMPARE_TEXT(namesIn(report.folder), "d twin");
        COMPARE_TEXT(readFile(scratch.path("a/d/last")), "new");
        QCOMPARE(fileInfo(scratch.path("a/d/f"), {}), fileInfo(scratch.path("a/twin"), {}));
        QCOMPARE(fileInfo(scratch.path("a/d/f"), {}).modifiedNs, 1'700'000'000 * nanosecondsPerSecond);
        QCOMPARE(report.extracted.warnings.size(), 3U);
        QCOMPARE(std::filesystem::status(scratch.path("a/twin")).permissions(), std::filesystem::perms::owner_all);
    }

    void whatDoesNotFitIsRefusedBeforeItIsWritten() {
        const Scratch scratch;
        makeFolder(scratch.path("out"));
        VERIFY_REFUSED(extract(openFile(fixture("archives/run.zip"), {}).source, scratch.path("out"), 40'000, {}),
                       ErrorCode::NoSpace, "would not fit");
        const std::string bomb = tarOf({{"huge", '0', "x", 60'000'000'000}});
        VERIFY_REFUSED(extract(memorySource(bomb), scratch.path("out"), 1'000'000, {}), ErrorCode::NoSpace,
                       "needs at least 60");
        QVERIFY(listNames(scratch.path("out"), {}).empty());
    }

    void damageIsNeverTakenForAFinishedFolder() {
        for (const char* name : {"run.zip", "run.tar.gz", "run.tar.xz"}) {
            const Scratch scratch;
            const std::string sound = readFile(fixture(std::string("archives/") + name));
            std::string flipped = sound;
            flipped[sound.size() / 2] ^= 1;
            for (const std::string& bytes :
                 {flipped, sound.substr(0, sound.size() / 2), sound.substr(0, sound.size() - 5)}) {
                const Outcome outcome = runCairn({"unpack", scratch.write(name, bytes)});
                QCOMPARE(outcome.code, 2);
                VERIFY_CONTAINS(outcome.errors, scratch.path(name) + ": ");
                QCOMPARE(listNames(scratch.path(), {}).size(), 1U);
            }
        }
    }

    void everyCompressionIsReadToItsChecksum_data() { addCompressors(); }
    void everyCompressionIsReadToItsChecksum() {
        QFETCH(QString, program);
        const Scratch scratch;
        // A large blocking factor puts the checksum far behind the tar's end mark.
        const std::string sound = compressed(program, tarOf({{"a", '0', noise(200'000)}}) + std::string(4 << 20, '\0'));
        for (const std::size_t position : {sound.size() / 2, sound.size() - 3}) {
            std::string flipped = sound;
            flipped[position] ^= 1;
            QVERIFY(errorOf([&] { unpack(scratch.write("a.tar", flipped), {}, {}); }));
            QCOMPARE(listNames(scratch.path(), {}).size(), 1U);
        }
        unpack(scratch.write("a.tar", sound), {}, {});
        QVERIFY(readFile(scratch.path("a/a")) == noise(200'000));
    }

    void streamsInARowAreAllRead_data() { addCompressors(); }
    void streamsInARowAreAllRead() {
        QFETCH(QString, program);
        const Scratch scratch;
        const std::string tar = tarOf({{"a", '0', "x"}, {"b", '0', "y"}});
        const std::string start = compressed(program, tar.substr(0, 1024));
        const std::string whole = start + compressed(program, tar.substr(1024));
        std::string another = compressed(program, tarOf({{"c", '0', "z"}}));
        COMPARE_TEXT(namesIn(unpack(scratch.write("split.tar", whole), {}, {}).folder), "a b");
        COMPARE_TEXT(namesIn(unpack(scratch.write("joined.tar", whole + another), {}, {}).folder), "a b c");
        QVERIFY(errorOf([&] { unpack(scratch.write("cut.tar", start), {}, {}); }));
        another[0] ^= 1;
        QVERIFY(errorOf([&] { unpack(scratch.write("damaged.tar", whole + another), {}, {}); }));
    }

    void zstdFramesMayBeSkippable() {
        if (!findProgram("zstd"))
            QSKIP("zstd is not installed");
        const Scratch scratch;
        const std::string skippable("\x50\x2A\x4D\x18\x04\0\0\0size", 12);
        const std::string tar = tarOf({{"a", '0', "x"}, {"b", '0', "y"}});
        const std::string bytes =
            skippable + compressed("zstd", tar.substr(0, 700)) + skippable + compressed("zstd", tar.substr(700));
        COMPARE_TEXT(namesIn(unpack(scratch.write("a.tar.zst", bytes), {}, {}).folder), "a b");
    }

    void aHeaderThatWasZeroedDoesNotEndATar() {
        const Scratch scratch;
        std::string bytes = tarOf({{"a", '0', "x"}, {"b", '0', "y"}});
        bytes.replace(1024, 512, 512, '\0');
        QVERIFY(errorOf([&] { unpack(scratch.write("a.tar", bytes), {}, {}); }));
    }

    void aTarThatWasCutBetweenEntriesIsRefused() {
        const Scratch scratch;
        const std::string bytes = tarOf({{"a", '0', "x"}, {"b", '0', "y"}});
        VERIFY_REFUSED(unpack(scratch.write("a.tar", bytes.substr(0, 1024)), {}, {}), ErrorCode::Truncated,
                       "ends early");
    }

    void otherFilesAndTakenFoldersAreRefused() {
        const Scratch scratch;
        for (const std::string& bytes : {std::string(), std::string(3000, 't')})
            VERIFY_REFUSED(unpack(scratch.write("notes.zip", bytes), {}, {}), ErrorCode::UnknownFormat,
                           "notes.zip: not a zip or tar archive");
        const std::string checkpoint = scratch.copy(fixture("formats/torch/views.pt"), "best.pth.tar");
        QVERIFY(!isRunArchive(checkpoint, {}));
        VERIFY_REFUSED(unpack(checkpoint, {}, {}), ErrorCode::Usage, "a checkpoint");

        scratch.write("run/mine", "x");
        const std::string archive = archived(scratch, "run.zip");
        VERIFY_REFUSED(unpack(archive, {}, {}), ErrorCode::Exists, "is not empty");
        qputenv("XDG_CACHE_HOME", scratch.path("cache").c_str());
        VERIFY_CONTAINS(unpackToBrowse(archive, {}).folder, "cache/cairn/unpacked/");
        makeFolder(scratch.path("empty"));
        QVERIFY(!unpack(archive, {scratch.path("empty/")}, {}).wasSkipped);
        VERIFY_REFUSED(unpack(archived(scratch, "run.tar.gz"), {scratch.path("empty")}, {}), ErrorCode::Exists,
                       "of another archive");
    }
};

QTEST_GUILESS_MAIN(UnpackTest)
#include "tst_unpack.moc"
