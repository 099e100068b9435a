#include "core/formats/keras/hdf5_listing.h"

#include "core/base/error.h"
#include "core/storage/local/process.h"
#include "core/storage/local/worker_process.h"

#include <mutex>

namespace cairn::keras {
namespace {

using Worker = std::unique_ptr<WorkerProcess>;

[[noreturn]] void throwNotLoaded(const std::string& cause) {
    noteFailedLoad();
    throw Error(ErrorCode::Unsupported,
                "this needs the HDF5 library of a full installation, which did not load: " + cause);
}

[[noreturn]] void throwBrokeLibrary() {
    throwCorrupt("its HDF5 structure is corrupt, and the HDF5 library failed on it");
}

/// Starting a worker takes longer than listing most files, so they are kept.
class IdleWorkers {
public:
    Worker take() {
        for (const std::lock_guard lock(mutex_); !workers_.empty();) {
            Worker worker = std::move(workers_.back());
            workers_.pop_back();
            if (worker->isReady())
                return worker;
        }
        try {
            return std::make_unique<WorkerProcess>(
                std::vector{installedPath("lib/cairn/hdf5-worker"), installedPath("lib/cairn/libcairn_hdf5.so")});
        } catch (const Error& error) {
            throwNotLoaded(error.what());
        }
    }

    void keep(Worker worker) {
        constexpr std::size_t mostKept = 16;
        const std::lock_guard lock(mutex_);
        if (workers_.size() < mostKept)
            workers_.push_back(std::move(worker));
    }

private:
    std::mutex mutex_;
    std::vector<Worker> workers_;
};

void sendRequest(const WorkerProcess& worker, const hdf5::Request& request) {
    msgpack::sbuffer packed;
    msgpack::pack(packed, request);
    const std::uint64_t bytes = packed.size();
    worker.send(std::string(reinterpret_cast<const char*>(&bytes), sizeof bytes).append(packed.data(), bytes));
}

/// Gives the worker the bytes that it asks for, until it answers.
std::string awaitListing(const WorkerProcess& worker, ByteSource& file, const Context& context) {
    hdf5::Signal signal;
    while (worker.receive({reinterpret_cast<char*>(&signal), sizeof signal}, context)) {
        if (signal.bytes > hdf5::largestMessage)
            throw Error(ErrorCode::Limit, "its HDF5 structure is larger than the limit of 256 MiB");
        if (signal.isListing == 0) {
            worker.send(file.readString(signal.offset, signal.bytes));
            continue;
        }
        if (std::string packed(signal.bytes, '\0'); worker.receive(packed, context))
            return packed;
    }
    throwBrokeLibrary();
}

/// The file may have corrupted the worker's memory, so its answer is trusted no more than the file.
hdf5::Listing unpackListing(const std::string& packed) try {
    constexpr std::size_t deepest = 16;
    const std::size_t most = packed.size();
    const msgpack::unpack_limit limit(most, most, most, most, 0, deepest);
    return msgpack::unpack(packed.data(), packed.size(), nullptr, nullptr, limit)->as<hdf5::Listing>();
} catch (const std::exception&) {
    throwBrokeLibrary();
}

} // namespace

hdf5::Listing listHdf5(ByteSource& file, std::vector<std::string> rootMarks, const Context& context) {
    // It is never destroyed, since a job may still be reading when the program ends.
    static auto* const idle = new IdleWorkers();
    Worker worker = idle->take();
    sendRequest(*worker, {file.size(), std::move(rootMarks)});
    hdf5::Listing listing = unpackListing(awaitListing(*worker, file, context));
    if (!listing.failure.empty())
        throwNotLoaded(listing.failure);
    if (!listing.refusal.empty())
        throw Error(ErrorCode::Limit, listing.refusal);
    // A damaged file can leave the library in a state that would be blamed on the next.
    if (listing.damage.empty())
        idle->keep(std::move(worker));
    return listing;
}

} // namespace cairn::keras
