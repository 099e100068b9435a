#include "core/frameworks/trackers/mlflow_stores.h"

#include "core/frameworks/trackers/run_place.h"
#include "core/frameworks/trackers/tracked_settings.h"
#include "core/storage/database.h"
#include "core/storage/file_system.h"

#include <algorithm>
#include <limits>

namespace cairn {
namespace {

constexpr std::int64_t nanosecondsPerMillisecond = 1'000'000;

/// MLflow stores NaN as 0 with a flag, and an infinity as the largest number.
double loggedValue(double stored, bool isNan) {
    using Limits = std::numeric_limits<double>;
    if (isNan)
        return Limits::quiet_NaN();
    if (stored == Limits::max() || stored == Limits::lowest())
        return stored * Limits::infinity();
    return stored;
}

/// It holds no connection between calls, since an open one can keep the writer from tidying its log.
class DatabaseStore final : public Store {
public:
    DatabaseStore(std::string path, std::optional<std::string> image, bool lacksChanges, const Context& context)
        : path_(std::move(path)), image_(std::move(image)), lacksChanges_(lacksChanges) {
        constexpr const char* query =
            "SELECT run_uuid, name, lifecycle_stage, coalesce(end_time, start_time) FROM runs";
        open(context)->forEachRow(query, {}, [&](const DatabaseRow& row) {
            const std::string id(row.text(0));
            constexpr std::int64_t latest = INT64_MAX / nanosecondsPerMillisecond;
            RecordHead head{.name = std::string(row.text(1))};
            head.isDeleted = row.text(2) == "deleted";
            head.writtenNs = std::clamp<std::int64_t>(row.integer(3), 0, latest) * nanosecondsPerMillisecond;
            if (heads_.emplace(id, std::move(head)).second)
                add({id, {path_}});
        });
    }

    std::vector<RecordHead> readHeads(const Context& context) const override {
        auto heads = heads_;
        std::map<std::string, TrackedSettings, std::less<>> settings;
        try {
            const auto database = open(context);
            // Releases before 1.29 keep the name only as a tag.
            const auto addName = [&](const DatabaseRow& row) { heads[std::string(row.text(0))].name = row.text(1); };
            database->forEachRow("SELECT run_uuid, value FROM tags WHERE key = 'mlflow.runName'", {}, addName);
            database->forEachRow("SELECT run_uuid, key, value FROM params", {}, [&](const DatabaseRow& row) {
                if (mayTellPlace(row.text(1)))
                    settings[std::string(row.text(0))].setText(row.text(1), std::string(row.text(2)));
            });
        } catch (const Error&) {
            // Whoever reads a whole record reports the fault.
        }
        std::vector<RecordHead> inOrder;
        for (const ListedRecord& record : records()) {
            inOrder.push_back(std::move(heads[record.id]));
            inOrder.back().settings = settings[record.id].properties();
        }
        return inOrder;
    }

    FoundLog read(const ListedRecord& record, const Context& context) const override {
        FoundLog log{.path = path_, .id = record.id, .runName = heads_.at(record.id).name};
        if (lacksChanges_) {
            log.history.warnings.push_back(path_ + ": the newest changes are in its write-ahead log, which is not "
                                                   "read on remote storage");
        }
        TrackedSettings settings;
        LooseValues values;
        const auto addName = [&](const DatabaseRow& row) { log.runName = row.text(0); };
        const auto addSetting = [&](const DatabaseRow& row) {
            settings.setText(row.text(0), std::string(row.text(1)));
        };
        const auto addValue = [&](const DatabaseRow& row) {
            const double value = loggedValue(row.number(1), row.integer(2) != 0);
            values.addDated(row.text(0), row.integer(3), value, row.integer(4));
        };
        warnOnFailure(log.history.warnings, path_, [&] {
            const auto database = open(context);
            database->forEachRow("SELECT value FROM tags WHERE run_uuid = ? AND key = 'mlflow.runName'", record.id,
                                 addName);
            database->forEachRow("SELECT key, value FROM params WHERE run_uuid = ?", record.id, addSetting);
            database->forEachRow("SELECT key, value, is_nan, step, timestamp FROM metrics WHERE run_uuid = ?",
                                 record.id, addValue);
        });
        log.hyperparameters = settings.properties();
        setHistory(log, values.history(OwnStep::Stated));
        return log;
    }

private:
    std::unique_ptr<Database> open(const Context& context) const {
        return image_ ? std::make_unique<Database>(*image_, path_, context)
                      : std::make_unique<Database>(path_, context);
    }

    std::string path_;
    std::optional<std::string> image_;
    bool lacksChanges_;
    std::map<std::string, RecordHead> heads_; ///< By id, and without their settings.
};

} // namespace

StorePtr openMlflowDatabase(const std::string& path, const Context& context) {
    if (!capabilitiesOf(path, context).isSlow)
        return std::make_shared<DatabaseStore>(path, std::nullopt, false, context);
    return std::make_shared<DatabaseStore>(path, fetchDatabase(path, context), hasPendingChanges(path, context),
                                           context);
}

StorePtr openMlflowImage(std::string bytes, const std::string& path, const Context& context) {
    return std::make_shared<DatabaseStore>(path, std::move(bytes), false, context);
}

} // namespace cairn
