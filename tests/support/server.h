/// Real S3 and SFTP servers on loopback, for the tests of remotes.
#pragma once

#include "core/storage/local/child_process.h"
#include "tests/support/files.h"
#include "tests/support/relay.h"

namespace cairn::test {

/// Of this version or a later one.
bool hasRclone(int major, int minor);
/// Why a back end cannot be tested here, or "". It is "s3", "sftp" for sftp:// through ssh, or "named" for SFTP under a
/// name in rclone's configuration.
std::string obstacleTo(const std::string& backEnd);

/// A real server on loopback, run by rclone behind a relay. While it lives, this process's environment holds its
/// address and keys, an empty cache, and nothing that could lead anywhere else.
class Server {
public:
    explicit Server(std::string backEnd);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    /// The same file as the server keeps it, and as a client names it.
    std::string local(const std::string& relative = {}) const;
    std::string remote(const std::string& relative = {}) const;
    /// Copies a file or tree to the server, dated in the past so that the index takes it.
    std::string put(const std::string& source, const std::string& relative) const;

    void start();
    void kill();
    void spoilCredentials() const;

    static constexpr const char* secret = "a-secret-that-must-not-leak";
    Scratch scratch;
    Relay relay;

private:
    void configureSsh() const;

    std::string backEnd_;
    Environment before_ = ownEnvironment();
    Environment serverEnvironment_;
    std::unique_ptr<ChildProcess> process_;
};

/// Gives everything below a path the same time, in seconds since 1970.
void backdate(const std::string& path, std::int64_t seconds = 1'700'000'000);

} // namespace cairn::test
