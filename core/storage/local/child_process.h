/// Running another program beside this one.
#pragma once

#include "core/base/context.h"
#include "core/storage/local/process.h"

#include <memory>
#include <string>
#include <vector>

namespace cairn {

/// A program that is started with no shell and no terminal. It ends with this object, or with this process however
/// that dies.
class ChildProcess {
public:
    ChildProcess(const std::vector<std::string>& command, const Environment& environment);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    bool isRunning() const;
    /// Waits until the last of what it wrote to stderr satisfies `isEnough`, or it ends, and returns that text.
    std::string awaitMessages(const std::function<bool(const std::string&)>& isEnough, const Context& context) const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

} // namespace cairn
