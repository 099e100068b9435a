#include "tests/support/ssh_host.h"

#include "core/base/text.h"
#include "core/storage/path.h"
#include "tests/support/program.h"

#include <QDir>
#include <QProcess>
#include <QRegularExpression>

#include <fmt/format.h>

namespace cairn::test {
namespace {

constexpr const char* daemonProgram = "/usr/sbin/sshd";

constexpr std::string_view daemonSettings = R"(ListenAddress 127.0.0.1:{1}
HostKey {0}/host_key
AuthorizedKeysFile {0}/user_key.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
SetEnv HOME={0}/home PATH=/usr/bin:/bin TMPDIR={0}/tmp XDG_CACHE_HOME={0}/home/.cache ASAN_OPTIONS=detect_leaks=0{2}
ForceCommand exec sh {0}/login
)";

// The default exchange of keys would take most of each test's time.
constexpr std::string_view clientSettings = R"(Host *
HostName 127.0.0.1
Port {1}
HostKeyAlias cluster
KexAlgorithms curve25519-sha256
BatchMode yes
IdentitiesOnly yes
IdentityAgent none
IdentityFile {0}/user_key
UserKnownHostsFile {0}/known_hosts
GlobalKnownHostsFile /dev/null
)";

/// These choose the kernels that multiply matrices, and so the last digits of a product. The host gets this side's,
/// so that the two sides' answers can be compared exactly.
std::string arithmeticSettings() {
    static const QRegularExpression chooser("^(OPENBLAS|MKL|OMP|ATEN|ONEDNN|DNNL|NVPL)_");
    std::string settings;
    for (const QString& setting : QProcess::systemEnvironment().filter(chooser))
        settings += fmt::format(R"( "{}")", setting.toStdString());
    return settings;
}

} // namespace

bool SshHost::canStart() {
    return QFile::exists(daemonProgram) && findProgram("ssh-keygen");
}

SshHost::SshHost() {
    for (const char* name : {"host_key", "user_key"})
        QProcess::execute("ssh-keygen",
                          {"-q", "-t", "ed25519", "-N", "", "-f", QString::fromStdString(scratch.path(name))});
    // When run by root, sshd needs the folder that its service would have made.
    QDir().mkpath("/run/sshd");
    makeFolder(local());
    makeFolder(scratch.path("tmp"));
    setLogin("");
    // sshd cannot choose a port by itself.
    relay.serverPort = Relay().port();
    scratch.write("known_hosts", "cluster " + readFile(scratch.path("host_key.pub")));
    const std::string settings = scratch.write(
        "sshd_config", fmt::format(daemonSettings, scratch.path(), relay.serverPort.load(), arithmeticSettings()));
    daemon_ = std::make_unique<ChildProcess>(std::vector<std::string>{daemonProgram, "-D", "-e", "-f", settings},
                                             Environment());
    const auto isListening = [](const std::string& text) { return contains(text, "listening"); };
    if (const std::string said = daemon_->awaitMessages(isListening, {}); !isListening(said))
        throw std::runtime_error("sshd did not start: " + said);
    const std::string own = scratch.write("ssh_config", fmt::format(clientSettings, scratch.path(), relay.port()));
    qputenv("CAIRN_SSH_COMMAND", QByteArray::fromStdString("exec ssh -F " + own));
}

SshHost::~SshHost() {
    qunsetenv("CAIRN_SSH_COMMAND");
}

std::string SshHost::local(const std::string& relative) const {
    return scratch.path(relative.empty() ? "home" : "home/" + relative);
}

std::string SshHost::put(const std::string& source, const std::string& relative) const {
    letAge(scratch.copy(source, "home/" + relative));
    return remote(relative);
}

void SshHost::install() const {
    makeFolder(local(".local/bin"));
    makeLink(cairnProgram(), local(".local/bin/cairn"));
}

void SshHost::setLogin(const std::string& lines) const {
    scratch.write("login", fmt::format("cd; echo $$ >{}\n{}\nexec $SSH_ORIGINAL_COMMAND\n", scratch.path("id"), lines));
}

int SshHost::processId() const {
    return std::stoi(readFile(scratch.path("id")));
}

} // namespace cairn::test
