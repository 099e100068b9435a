/// What the open folders hold in all, and what lies in their trash.
#pragma once

#include "model/shell/session.h"

namespace cairn {

class StorageUseModel : public QObject {
    Q_OBJECT

public:
    /// The weights, the optimizers' state, the logs and all else, and the trash.
    using Parts = std::array<std::uint64_t, 4>;

    explicit StorageUseModel(const Session& session);

    /// It also does so after each scan.
    void measure();
    /// Nothing until the folders have been measured.
    const std::optional<StorageUse>& use() const { return use_; }
    /// They add up to `total`.
    Parts parts() const;
    std::uint64_t total() const;
    const JobLane& lane() const { return lane_; }

Q_SIGNALS:
    void changed();

private:
    std::uint64_t checkpointBytes() const;

    const Session& session_;
    std::uint64_t measuredCheckpoints_ = 0;
    std::optional<StorageUse> use_;
    JobLane lane_;
};

} // namespace cairn
