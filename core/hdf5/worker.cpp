/// The process in which the HDF5 library runs. A damaged file can crash that library or catch it in a loop, which then
/// costs only this process. It gets a file's bytes through its standard input, and can open nothing by itself.
#include "core/hdf5/api.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace cairn::hdf5 {
namespace {

constexpr rlim_t mostMemory = rlim_t{2} << 30;
/// Of processor time, so that neither a slow network nor a busy machine uses it up.
constexpr int secondsWithoutProgress = 2;

/// The end of the input means that Cairn has gone.
void receive(void* out, std::size_t bytes) {
    if (std::fread(out, 1, bytes, stdin) != bytes)
        ::_exit(0);
}

void send(const Signal& signal, std::string_view payload) {
    std::fwrite(&signal, sizeof signal, 1, stdout);
    std::fwrite(payload.data(), 1, payload.size(), stdout);
    std::fflush(stdout);
}

void readFile(std::uint64_t offset, std::span<char> out) {
    send({0, offset, out.size()}, "");
    receive(out.data(), out.size());
}

void noteProgress() {
    const itimerval timer{{}, {secondsWithoutProgress, 0}};
    ::setitimer(ITIMER_PROF, &timer, nullptr);
}

Request receiveRequest() {
    std::uint64_t bytes = 0;
    receive(&bytes, sizeof bytes);
    std::string packed(bytes, '\0');
    receive(packed.data(), packed.size());
    return msgpack::unpack(packed.data(), packed.size())->as<Request>();
}

void confine() {
    // A lock that Cairn holds would otherwise last as long as this process.
    for (int number = std::min(::getdtablesize(), 4096); --number > STDERR_FILENO;)
        ::close(number);
    const rlimit none{0, 0};
    const rlimit memory{mostMemory, mostMemory};
    ::setrlimit(RLIMIT_NOFILE, &none);
    ::setrlimit(RLIMIT_DATA, &memory);
    ::prctl(PR_SET_DUMPABLE, 0);
    std::signal(SIGPROF, SIG_DFL);
}

[[noreturn]] void serve(const char* module) {
    void* library = ::dlopen(module, RTLD_LAZY | RTLD_LOCAL);
    void* entry = library != nullptr ? ::dlsym(library, "cairnListHdf5") : nullptr;
    const char* reason = ::dlerror();
    const std::string failure = reason != nullptr ? reason : "it lacks its entry point";
    confine();
    while (true) {
        const Request request = receiveRequest();
        Listing listing;
        noteProgress();
        if (entry != nullptr)
            reinterpret_cast<decltype(&cairnListHdf5)>(entry)(request, {readFile, noteProgress}, listing);
        else
            listing.failure = failure;
        noteProgress();
        msgpack::sbuffer packed;
        msgpack::pack(packed, listing);
        send({1, 0, packed.size()}, {packed.data(), packed.size()});
    }
}

} // namespace
} // namespace cairn::hdf5

int main(int count, char** arguments) try {
    if (count == 2)
        cairn::hdf5::serve(arguments[1]);
    return 2;
} catch (const std::exception&) {
    return 1;
}
