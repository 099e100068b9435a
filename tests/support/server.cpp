#include "tests/support/server.h"

#include "core/base/text.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/process.h"
#include "core/storage/path.h"
#include "core/storage/stamp.h"

#include <QFile>
#include <QProcess>
#include <QVersionNumber>

#include <fmt/format.h>

namespace cairn::test {
namespace {

void set(const std::string& name, const std::string& value) {
    qputenv(name.c_str(), QByteArray::fromStdString(value));
}

void makeKey(const std::string& path) {
    deleteTree(path, {});
    QProcess::execute("ssh-keygen", {"-q", "-t", "ed25519", "-N", "", "-f", QString::fromStdString(path)});
}

} // namespace

bool hasRclone(int major, int minor) {
    QProcess rclone;
    rclone.start("rclone", {"version"});
    rclone.waitForFinished();
    return QVersionNumber::fromString(QString(rclone.readLine()).section(" v", 1)) >= QVersionNumber(major, minor);
}

std::string obstacleTo(const std::string& backEnd) {
    if (!findProgram("rclone") || (backEnd != "s3" && !findProgram("ssh-keygen")))
        return "rclone or ssh is not installed";
    return backEnd == "named" || hasRclone(1, 65) ? "" : "it needs rclone 1.65";
}

void backdate(const std::string& path, std::int64_t seconds) {
    walkTree(
        path,
        [&](const std::string& inner, const EntryInfo&) { return setModified(inner, seconds * nanosecondsPerSecond); },
        {});
}

Server::Server(std::string backEnd) : backEnd_(std::move(backEnd)) {
    for (const auto& [name, value] : before_) {
        if (name.starts_with("AWS_") || name.starts_with("RCLONE_") || name.starts_with("SSH_") ||
            contains(lowercase(name), "proxy"))
            qunsetenv(name.c_str());
    }
    makeFolder(local());
    makeFolder(scratch.path("tmp"));
    set("TMPDIR", scratch.path("tmp"));
    set("XDG_CACHE_HOME", scratch.path("cache"));
    set("RCLONE_CONFIG", scratch.write("rclone.conf", ""));
    set("AWS_EC2_METADATA_DISABLED", "true");
    set("AWS_CONFIG_FILE", scratch.write("aws", ""));
    set("AWS_SHARED_CREDENTIALS_FILE", scratch.path("aws"));
    serverEnvironment_ = ownEnvironment();
    set("AWS_ENDPOINT_URL", fmt::format("http://127.0.0.1:{}", relay.port()));
    set("AWS_ACCESS_KEY_ID", "tester");
    set("AWS_SECRET_ACCESS_KEY", secret);
    if (backEnd_ != "s3")
        configureSsh();
    start();
}

Server::~Server() {
    relay.reset();
    for (const auto& variable : ownEnvironment())
        qunsetenv(variable.first.c_str());
    for (const auto& [name, value] : before_)
        set(name, value);
}

void Server::configureSsh() const {
    for (const char* name : {"host_key", "user_key"})
        makeKey(scratch.path(name));
    scratch.write("authorized_keys", readFile(scratch.path("user_key.pub")));
    scratch.write("known_hosts",
                  fmt::format("[127.0.0.1]:{} {}", relay.port(), readFile(scratch.path("host_key.pub"))));
    scratch.write("rclone.conf",
                  fmt::format("[cluster]\ntype = sftp\nhost = 127.0.0.1\nport = {0}\nuser = tester\nshell_type = none\n"
                              "key_file = {1}/user_key\nknown_hosts_file = {1}/known_hosts\n",
                              relay.port(), scratch.path()));
    // ssh takes no notice of $HOME, so a wrapper gives it this configuration in place of the user's.
    scratch.write("ssh_config",
                  fmt::format("Host *\nHostName 127.0.0.1\nPort {0}\nIdentitiesOnly yes\nIdentityFile {1}/user_key\n"
                              "UserKnownHostsFile {1}/known_hosts\nGlobalKnownHostsFile /dev/null\n",
                              relay.port(), scratch.path()));
    const std::string wrapper =
        scratch.write("bin/ssh", fmt::format("#!/bin/sh\nexec '{}' -F '{}' \"$@\"\n",
                                             findProgram("ssh").value_or("ssh"), scratch.path("ssh_config")));
    QFile::setPermissions(QString::fromStdString(wrapper), QFile::ReadOwner | QFile::ExeOwner);
    set("PATH", scratch.path("bin") + ':' + environmentValue("PATH"));
}

std::string Server::local(const std::string& relative) const {
    return scratch.path(relative.empty() ? "served/bucket" : "served/bucket/" + relative);
}

std::string Server::remote(const std::string& relative) const {
    const std::string root = backEnd_ == "s3"     ? "s3://bucket"
                             : backEnd_ == "sftp" ? "sftp://tester@cluster/bucket"
                                                  : "cluster:bucket";
    return relative.empty() ? root : joinPath(root, relative);
}

std::string Server::put(const std::string& source, const std::string& relative) const {
    backdate(scratch.copy(source, "served/bucket/" + relative));
    return remote(relative);
}

void Server::start() {
    std::vector<std::string> command{findProgram("rclone").value_or(""),
                                     "serve",
                                     backEnd_ == "s3" ? "s3" : "sftp",
                                     scratch.path("served"),
                                     "--addr=127.0.0.1:0",
                                     "--dir-cache-time=20ms",
                                     "--copy-links"};
    if (backEnd_ == "s3")
        command.insert(command.end(), {std::string("--auth-key=tester,") + secret, "--etag-hash="});
    else
        command.insert(command.end(),
                       {"--key=" + scratch.path("host_key"), "--authorized-keys=" + scratch.path("authorized_keys")});
    process_ = std::make_unique<ChildProcess>(command, serverEnvironment_);
    constexpr std::string_view host = "127.0.0.1:";
    const std::string said = process_->awaitMessages(
        [&](const std::string& text) { return contains(text, host) && text.ends_with('\n'); }, {});
    if (!contains(said, host))
        throw std::runtime_error("the server did not start: " + said);
    relay.serverPort = std::stoi(said.substr(said.find(host) + host.size()));
    relay.mode = Relay::Mode::Pass;
}

void Server::kill() {
    relay.mode = Relay::Mode::Cut;
    process_.reset();
}

void Server::spoilCredentials() const {
    set("AWS_SECRET_ACCESS_KEY", std::string(secret) + "-but-wrong");
    if (backEnd_ != "s3")
        makeKey(scratch.path("user_key"));
}

} // namespace cairn::test
