#include "core/runs/logs/logs.h"

#include "core/base/checksum.h"
#include "core/base/error.h"
#include "core/containers/protobuf_view.h"
#include "core/runs/logs/logged_points.h"

namespace cairn {
namespace {

/// The numbers of the fields in TensorBoard's messages, and of the two dtypes that a scalar can have.
enum EventField { WallTime = 1, EventStep = 2, EventSummary = 5, SessionLog = 7 };
enum SessionField { SessionStatus = 1 };
enum SummaryField { SummaryValue = 1 };
enum ValueField { ValueTag = 1, SimpleValue = 2, TensorValue = 8 };
enum TensorField { TensorType = 1, TensorContent = 4, FloatValue = 5, DoubleValue = 6 };
constexpr std::uint64_t floatType = 1;
constexpr std::uint64_t doubleType = 2;

/// Longer records hold images, graphs or histograms, and are skipped unread.
constexpr std::uint64_t longestScalarRecord = 65536;

/// The status with which a writer marks a restart, as PyTorch's does when it is given a `purge_step`.
constexpr std::uint64_t sessionStart = 1;

/// What one process wrote, and from when to when.
struct EventFile {
    LoggedPoints points;
    std::optional<double> firstTime;
    double lastTime = 0;
};

std::uint32_t maskedCrc(std::string_view bytes) {
    return std::rotr(crc32cOf(bytes), 15) + 0xA282EAD8U;
}

double floatFromBits(std::uint64_t bits) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

std::optional<double> readTensorScalar(ProtoView message) {
    std::uint64_t type = 0;
    std::optional<double> value;
    while (const auto field = message.next()) {
        if (field->is(TensorType, WireType::Varint)) {
            type = field->value;
        } else if (field->is(FloatValue, WireType::Fixed32)) {
            value = floatFromBits(field->value);
        } else if (field->is(DoubleValue, WireType::Fixed64)) {
            value = std::bit_cast<double>(field->value);
        } else if (field->is(TensorContent) || field->is(FloatValue) || field->is(DoubleValue)) {
            if (type == floatType && field->value == sizeof(float))
                value = loadLittle<float>(field->bytes);
            else if (type == doubleType && field->value == sizeof(double))
                value = loadLittle<double>(field->bytes);
        }
    }
    return value;
}

void readValue(ProtoView message, const Point& at, LoggedPoints& points) {
    std::string_view name;
    std::optional<double> value;
    while (const auto field = message.next()) {
        if (field->is(ValueTag))
            name = field->bytes;
        else if (field->is(SimpleValue, WireType::Fixed32))
            value = floatFromBits(field->value);
        else if (field->is(TensorValue))
            value = readTensorScalar(ProtoView(field->bytes));
    }
    // Lightning logs this placeholder so that TensorBoard shows hyperparameters.
    if (value && !name.empty() && !(name == "hp_metric" && *value == -1))
        points.add(name, {.step = at.step, .value = *value, .time = at.time});
}

void readSummary(ProtoView values, const Point& at, LoggedPoints& points) {
    while (const auto value = values.next()) {
        if (value->is(SummaryValue))
            readValue(ProtoView(value->bytes), at, points);
    }
}

bool startsSession(ProtoView message) {
    while (const auto field = message.next()) {
        if (field->is(SessionStatus, WireType::Varint))
            return field->value == sessionStart;
    }
    return false;
}

[[gnu::flatten]] void readEvent(ProtoView event, EventFile& file) {
    double time = 0;
    std::int64_t at = 0;
    while (const auto field = event.next()) {
        if (field->is(WallTime, WireType::Fixed64)) {
            time = std::bit_cast<double>(field->value);
        } else if (field->is(EventStep, WireType::Varint)) {
            at = static_cast<std::int64_t>(field->value);
        } else if (field->is(SessionLog) && startsSession(ProtoView(field->bytes))) {
            file.points.markRestart(at);
        } else if (field->is(EventSummary)) {
            file.firstTime = file.firstTime.value_or(time);
            file.lastTime = time;
            readSummary(ProtoView(field->bytes), {.step = at, .time = time}, file.points);
        }
    }
}

void readRecords(ByteSource& source, EventFile& file, History& history, const Context& context) {
    constexpr std::uint64_t headerBytes = 12;
    constexpr std::uint64_t checksumBytes = 4;
    Cursor cursor(source);

    while (cursor.remaining() >= headerBytes) {
        context.throwIfStopped();
        const std::string_view header = cursor.take(headerBytes);
        const auto length = loadLittle<std::uint64_t>(header);
        if (maskedCrc(header.substr(0, 8)) != loadLittle<std::uint32_t>(header, 8)) {
            history.warnings.emplace_back("an event's length fails its checksum, so later events were left out");
            break;
        }
        // The last record may still be being written.
        if (length > cursor.remaining() || cursor.remaining() - length < checksumBytes)
            break;
        if (length > longestScalarRecord) {
            cursor.skip(length + checksumBytes);
            continue;
        }
        const std::string_view record = cursor.take(length + checksumBytes);
        if (maskedCrc(record.substr(0, length)) == loadLittle<std::uint32_t>(record, length))
            readEvent(ProtoView(record.substr(0, length)), file);
        else if (history.warnings.empty())
            history.warnings.emplace_back("an event fails its checksum, and was left out");
    }
}

/// Event files have no epoch field: Lightning logs it as one more scalar.
void applyEpochs(History& history) {
    const auto epochs = history.curves.extract("epoch");
    if (epochs.empty())
        return;
    for (auto& named : history.curves) {
        for (Point& point : named.second) {
            if (const Point* epoch = pointAt(epochs.mapped(), point.step))
                point.epoch = epoch->value;
        }
    }
}

} // namespace

History parseEventLogs(std::span<const SourcePtr> files, const Context& context) {
    History history;
    LoggedPoints points;
    double lastTime = 0;
    for (const SourcePtr& source : files) {
        EventFile file;
        try {
            readRecords(*source, file, history, context);
        } catch (const Error& error) {
            history.warnings.push_back(error.cause());
        }
        points.addWriter(std::move(file.points), file.firstTime.value_or(lastTime) < lastTime);
        lastTime = std::max(lastTime, file.lastTime);
    }
    history.curves = points.curves();
    history.tidy();
    applyEpochs(history);
    return history;
}

} // namespace cairn
