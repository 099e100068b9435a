/// A program that does risky work for this process, and talks with it through its standard input and output.
#pragma once

#include "core/storage/local/posix.h"

#include <span>

namespace cairn {

/// The program has to end when its input does, so that it does not outlive this process.
class WorkerProcess {
public:
    /// It is started with no shell, and of the environment it gets only the path to libraries.
    explicit WorkerProcess(std::vector<std::string> command);
    WorkerProcess(const WorkerProcess&) = delete;
    WorkerProcess& operator=(const WorkerProcess&) = delete;
    ~WorkerProcess();

    /// False once it has ended, and in a copy of this process that `fork` has made.
    bool isReady() const;
    /// Does nothing where the program has ended.
    void send(std::string_view bytes) const;
    /// Fills all of `out`. False where the program has ended.
    bool receive(std::span<char> out, const Context& context) const;

private:
    WorkerProcess(std::vector<std::string> command, std::pair<Descriptor, Descriptor> ends);

    Descriptor socket_;
    pid_t owner_;
    pid_t id_;
};

} // namespace cairn
