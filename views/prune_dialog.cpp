#include "views/prune_dialog.h"

#include "core/io/display.h"
#include "core/io/path.h"
#include "core/io/remote/address.h"
#include "model/qt_text.h"
#include "views/curve_plot.h"
#include "views/item_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>
#include <QSplitter>

namespace cairn {

PruneDialog::PruneDialog(const std::string& folder, std::vector<std::string> metrics, Changes& changes, QWidget* parent)
    : QDialog(parent), folder_(folder), metrics_(std::move(metrics)), model_(folder), metric_(new QComboBox),
      mode_(new QComboBox), slims_(optionBox(tr("Only drop optimizer state"))),
      removesDamaged_(optionBox(tr("Let damaged ones go"))),
      isPermanent_(new QCheckBox(tr("Permanently, with no trash and no undo"))),
      table_(new ItemView(model_, tr("Plan"))), plot_(new CurvePlot(tr("Plan curves"))),
      warnings_(plainLabel("plan warnings")), summary_(plainLabel("plan summary")) {
    setWindowTitle(tr("Prune %1").arg(toQt(fileName(folder)).remove('*')));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(1040, 660);
    table_->setRootIsDecorated(false);
    table_->setAlternatingRowColors(true);
    table_->setTextElideMode(Qt::ElideRight);
    plot_->setEmptyText(tr("These runs have no scores to draw."));
    setTone(*warnings_, Tone::Bad);
    auto* splitter = new QSplitter(Qt::Vertical);
    splitter->addWidget(table_);
    splitter->addWidget(plot_);
    splitter->setSizes({600, 400});

    auto* buttons = new QDialogButtonBox;
    confirm_ = buttons->addButton(tr("Prune"), QDialogButtonBox::AcceptRole);
    confirm_->setObjectName("confirm");
    // Enter, typed after a number, must not remove anything.
    confirm_->setAutoDefault(false);
    buttons->addButton(QDialogButtonBox::Cancel)->setDefault(true);
    auto* footer = new QHBoxLayout;
    footer->addWidget(summary_, 1);
    footer->addWidget(isPermanent_);
    footer->addWidget(buttons);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(makeRules());
    layout->addWidget(splitter, 1);
    layout->addWidget(warnings_);
    layout->addLayout(footer);

    connect(&model_, &PruneModel::planChanged, this, &PruneDialog::showPlan);
    connect(isPermanent_, &QCheckBox::toggled, this, &PruneDialog::showPlan);
    connect(&model_.lane(), &JobLane::failed, summary_, &QLabel::setText);
    connect(&model_.lane(), &JobLane::fetchAnnounced, this,
            [this](quint64 bytes, const std::function<void()>& proceed) {
                summary_->setText(
                    tr("Fetching %1, to make sure that a kept checkpoint is sound…").arg(toQt(formatBytes(bytes))));
                proceed();
            });
    if (remoteRootLength(folder) > 0)
        isPermanent_->setText(tr("Permanently, since a remote has no trash"));
    table_->onCurrentRow(this, [this](const QModelIndex&) { showCurves(); });
    connect(plot_, &CurvePlot::checkpointClicked, this,
            [this](const std::string& path) { table_->setCurrentIndex(model_.index(model_.rowOf(path), 0)); });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, &changes] {
        changes.start(model_.work(isPermanent_->isChecked()));
        accept();
    });
    best_.isOn->setChecked(true);
}

PruneDialog::~PruneDialog() {
    // It refers to this object's model, which would otherwise go first.
    delete table_;
}

PruneDialog::Rule PruneDialog::addRule(QLayout& row, const QString& label, int amount, const QString& unit) {
    const Rule rule{optionBox(label), new QSpinBox};
    setName(*rule.amount, label);
    rule.amount->setRange(1, 99'999'999);
    rule.amount->setValue(amount);
    rule.amount->setSuffix(unit);
    rule.amount->setEnabled(false);
    rule.amount->setFixedWidth(fontMetrics().horizontalAdvance(QString::number(amount) + unit) + 60);
    row.addWidget(rule.isOn);
    row.addWidget(rule.amount);
    row.addItem(new QSpacerItem(14, 0, QSizePolicy::Fixed));
    connect(rule.isOn, &QCheckBox::toggled, rule.amount, &QWidget::setEnabled);
    connect(rule.isOn, &QCheckBox::toggled, this, &PruneDialog::readRules);
    connect(rule.amount, &QSpinBox::valueChanged, this, &PruneDialog::readRules);
    return rule;
}

QLayout* PruneDialog::makeRules() {
    auto* rules = new QHBoxLayout;
    best_ = addRule(*rules, tr("Keep the best"), 3, {});
    last_ = addRule(*rules, tr("Keep the last"), 2, {});
    every_ = addRule(*rules, tr("Keep every"), 1000, tr(" steps"));
    within_ = addRule(*rules, tr("Keep newer than"), 48, tr(" hours"));
    within_.amount->setMaximum(100'000);
    rules->addStretch();

    metric_->addItem(tr("each run's own metric"));
    for (const std::string& metric : metrics_)
        metric_->addItem(toQt(metric));
    mode_->addItems({tr("its own direction"), tr("lower is better"), tr("higher is better")});
    setName(*metric_, tr("Rank by"));
    setName(*mode_, tr("Direction"));
    auto* options = new QHBoxLayout;
    options->addWidget(new QLabel(tr("Rank by")));
    for (QComboBox* box : {metric_, mode_}) {
        options->addWidget(box);
        connect(box, &QComboBox::currentIndexChanged, this, &PruneDialog::readRules);
    }
    for (QCheckBox* box : {slims_, removesDamaged_}) {
        options->addSpacing(14);
        options->addWidget(box);
        connect(box, &QCheckBox::toggled, this, &PruneDialog::readRules);
    }
    options->addStretch();
    QLabel* key = plainLabel("plan key", false);
    key->setText(tr("○ stays   ● best   ▼ goes"));
    setTone(*key, Tone::Faint);
    options->addWidget(key);
    auto* both = new QVBoxLayout;
    both->addLayout(rules);
    both->addLayout(options);
    return both;
}

void PruneDialog::readRules() {
    const auto amountOf = [](const Rule& rule) {
        return rule.isOn->isChecked() ? std::optional(rule.amount->value()) : std::nullopt;
    };
    PruneRules rules{amountOf(best_), amountOf(last_), amountOf(every_)};
    if (const auto hours = amountOf(within_))
        rules.keepWithin = std::chrono::hours(*hours);
    if (metric_->currentIndex() > 0)
        rules.ranking.metric = metrics_.at(static_cast<std::size_t>(metric_->currentIndex() - 1));
    if (mode_->currentIndex() > 0)
        rules.ranking.mode = mode_->currentIndex() == 1 ? Mode::Min : Mode::Max;
    rules.slims = slims_->isChecked();
    rules.removesDamaged = removesDamaged_->isChecked();
    model_.setRules(std::move(rules));
}

void PruneDialog::showPlan() {
    const PrunePlan* plan = model_.plan();
    const bool changes = plan != nullptr && !plan->transaction.changes.empty();
    const bool usesTrash = !isPermanent_->isChecked() && remoteRootLength(folder_) == 0;
    confirm_->setEnabled(changes && (usesTrash || isPermanent_->isChecked()));
    if (plan == nullptr) {
        summary_->setText(model_.lane().isBusy() ? tr("Reading in full what would be kept…")
                                                 : tr("Choose at least one rule."));
        return;
    }
    summary_->setText(toQt(plan->summary()) + (changes && usesTrash ? tr(" once the trash is emptied.") : "."));
    QStringList warnings;
    for (const std::string& warning : plan->allWarnings())
        warnings << toQt(warning);
    warnings_->setText(warnings.mid(0, 3).join('\n') +
                       (warnings.size() > 3 ? tr("\nand %1 more").arg(warnings.size() - 3) : ""));
    warnings_->setToolTip(plainTooltip(warnings.mid(0, 40).join('\n')));
    warnings_->setVisible(!warnings.isEmpty());
    table_->columns().setNeeded(PruneModel::RunColumn, plan->runs.size() > 1);
    table_->fitColumns(240, {{PruneModel::RunColumn, 140}});
    showCurves();
}

void PruneDialog::showCurves() {
    if (const PrunePlan* plan = model_.plan()) {
        plot_->setCurves(makeCurves(*plan, table_->currentKey(), folder_));
        plot_->setSelected(table_->currentKey());
    }
}

} // namespace cairn
