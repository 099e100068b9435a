#include "model/storage/storage_use.h"

#include "core/runs/disk_use.h"

#include <numeric>

namespace cairn {

StorageUseModel::StorageUseModel(const Session& session) : session_(session), lane_(session.scanLane().engine()) {
    connect(&session, &Session::opened, this, [this] {
        lane_.cancel();
        use_.reset();
        Q_EMIT changed();
    });
    connect(&session.scanLane(), &JobLane::busyChanged, this, [this](bool isBusy) {
        if (!isBusy)
            measure();
    });
    // A live run writes its log all the time, so only a change in its checkpoints is worth another walk.
    connect(&session, &Session::diskChanged, this, [this] {
        if (checkpointBytes() != measuredCheckpoints_)
            measure();
    });
}

std::uint64_t StorageUseModel::checkpointBytes() const {
    std::uint64_t bytes = 0;
    for (const RunPtr& run : session_.runs())
        bytes += run->bytes();
    return bytes;
}

void StorageUseModel::measure() {
    measuredCheckpoints_ = checkpointBytes();
    std::vector<std::string> roots = session_.roots();
    std::erase_if(roots, [&](const std::string& root) { return std::ranges::count(session_.lostRoots(), root) > 0; });
    lane_.start([this, roots](const JobLane::Job& job) {
        job.deliver([this, use = job.ask(request::MeasureStorage{roots})] {
            use_ = use;
            Q_EMIT changed();
        });
    });
}

StorageUseModel::Parts StorageUseModel::parts() const {
    SectionBytes sections{};
    for (const RunPtr& run : session_.runs())
        addTo(sections, sectionBytesOf(*run));
    const auto of = [&](Section section) { return sections.at(static_cast<std::size_t>(section)); };
    const std::uint64_t weights = of(Section::Weights) + of(Section::Ema);
    const std::uint64_t trash = use_ ? use_->trash.bytes : 0;
    const std::uint64_t known = weights + of(Section::Optimizer) + trash;
    return {weights, of(Section::Optimizer), use_ && use_->bytes > known ? use_->bytes - known : of(Section::Other),
            trash};
}

std::uint64_t StorageUseModel::total() const {
    const Parts all = parts();
    return std::accumulate(all.begin(), all.end(), std::uint64_t{0});
}

} // namespace cairn
