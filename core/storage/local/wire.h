/// A stream of bytes in each direction, to another program.
#pragma once

#include "core/storage/local/posix.h"
#include "core/storage/local/process.h"

#include <thread>

namespace cairn {

/// One thread may read while another writes. It does not own its descriptors.
class Wire {
public:
    Wire(int input, int output) : input_(input), output_(output) {}

    /// Nothing at the end of the stream. Memory grows only as bytes arrive, whatever `length` is.
    std::optional<std::string> read(std::size_t length, const Context& context);
    /// Without its line end. A line that is longer than `longest` comes in pieces.
    std::optional<std::string> readLine(std::size_t longest, const Context& context);
    /// False once the other end has gone. The calling thread has to ignore broken pipes, unless this is a socket.
    bool write(std::string_view bytes, const Context& context) const;

private:
    bool fill(const Context& context);
    std::string take(std::size_t length);

    int input_;
    int output_;
    std::string buffer_;
    std::size_t taken_ = 0;
};

/// A program whose standard streams lead to this one. It ends with this object.
class WiredProcess {
public:
    /// With `keepsTerminal` it can ask the user there, and leaves Ctrl-C to this process.
    WiredProcess(std::vector<std::string> command, const Environment& environment, bool keepsTerminal);
    WiredProcess(const WiredProcess&) = delete;
    WiredProcess& operator=(const WiredProcess&) = delete;
    ~WiredProcess();

    Wire& wire() { return wire_; }
    /// Tells the program that nothing more will come.
    void hangUp() const;
    /// The end of what a program that is ending has written to stderr. It is for one thread, and no more are kept.
    std::string lastMessages();

private:
    struct Pair {
        Descriptor own;
        std::optional<Descriptor> theirs;
    };
    static Pair makePair();
    void collectMessages();
    /// Whether it ended in that time.
    bool awaitEnd(std::chrono::milliseconds patience);

    Pair data_ = makePair();
    Pair errors_ = makePair();
    Wire wire_{data_.own.number(), data_.own.number()};
    int id_ = -1;
    std::string messages_;
    std::jthread collector_;
};

} // namespace cairn
