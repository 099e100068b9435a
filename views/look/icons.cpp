#include "views/look/icons.h"

#include "views/look/theme.h"

#include <QFile>
#include <QIconEngine>
#include <QPainter>
#include <QSvgRenderer>

#include <map>

namespace cairn {
namespace {

/// An SVG in a plain QIcon needs a plugin that may not be installed, and would keep one colour.
class LineIcon : public QIconEngine {
public:
    explicit LineIcon(QString name) : name_(std::move(name)) {}

    QIconEngine* clone() const override { return new LineIcon(name_); }

    void paint(QPainter* painter, const QRect& area, QIcon::Mode mode, QIcon::State /*state*/) override {
        paintIcon(*painter, name_, area, mode == QIcon::Disabled ? look().quiet : look().faint);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap image(size);
        image.fill(Qt::transparent);
        QPainter painter(&image);
        paint(&painter, image.rect(), mode, state);
        return image;
    }

private:
    QString name_;
};

} // namespace

void paintIcon(QPainter& painter, const QString& name, const QRectF& area, const QColor& color) {
    static std::map<QString, QByteArray> sources;
    QByteArray& source = sources[name];
    if (QFile file(":/icons/" + name + ".svg"); source.isEmpty() && file.open(QFile::ReadOnly))
        source = file.readAll();
    QSvgRenderer(QByteArray(source).replace("currentColor", color.name().toLatin1())).render(&painter, area);
}

QIcon iconNamed(const QString& name) {
    return QIcon(new LineIcon(name));
}

QIcon applicationIcon() {
    QPixmap pixmap(256, 256);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    QSvgRenderer(QStringLiteral(":/icon.svg")).render(&painter);
    painter.end();
    return QIcon(pixmap);
}

} // namespace cairn
