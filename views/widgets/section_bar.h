/// A size, split into weights, optimizer state, EMA and the rest.
#pragma once

#include "core/runs/contents/sections.h"

#include <QWidget>

namespace cairn {

class SectionBar : public QWidget {
public:
    /// A wide bar has its key on one line, and a narrow one on two.
    SectionBar(const QString& name, bool isWide);

    void setBytes(const SectionBytes& bytes);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString labelOf(std::size_t section) const;

    SectionBytes bytes_{};
    int entriesPerLine_;
};

} // namespace cairn
