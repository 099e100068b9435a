#pragma once

#include "core/runs/sections.h"

#include <QWidget>

#include <array>

namespace cairn {

/// A checkpoint's size, split into weights, optimizer state, EMA and the rest.
class SectionBar : public QWidget {
public:
    SectionBar();

    void setBytes(const std::array<std::uint64_t, sectionCount>& bytes);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString labelOf(std::size_t section) const;

    std::array<std::uint64_t, sectionCount> bytes_{};
};

} // namespace cairn
