/// A real sshd on loopback, for the tests of ssh:// paths.
#pragma once

#include "core/storage/local/child_process.h"
#include "tests/support/files.h"
#include "tests/support/relay.h"

namespace cairn::test {

/// The host is called "cluster", lies behind a relay, and has a home folder of its own. While it lives, this process's
/// ssh reaches it and nothing else.
class SshHost {
public:
    static bool canStart();
    static constexpr const char* root = "ssh://cluster";

    SshHost();
    SshHost(const SshHost&) = delete;
    SshHost& operator=(const SshHost&) = delete;
    ~SshHost();

    /// A path below the home folder as the host spells it, and as a client does.
    std::string local(const std::string& relative = {}) const;
    std::string remote(const std::string& relative = {}) const { return root + local(relative); }
    /// Copies a file or tree there, a day old, and returns its remote path.
    std::string put(const std::string& source, const std::string& relative) const;
    /// Gives the host a full installation, which is the program that was built.
    void install() const;
    /// Shell lines that each login runs first.
    void setLogin(const std::string& lines) const;
    /// Of the last login's shell, and so of the server that takes its place.
    int processId() const;

    Scratch scratch;
    Relay relay;

private:
    std::unique_ptr<ChildProcess> daemon_;
};

} // namespace cairn::test
