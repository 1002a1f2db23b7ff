"""Keys that only steer Darknet's training, logging or scheduling, and so cannot change an inference."""


def _keys(text: str) -> frozenset[str]:
    return frozenset(text.split())


NET = _keys("""
    B1 B2 adam adversarial_lr angle aspect attention augment_speed badlabels_rejection_percentage batch blur burn_in
    contrastive contrastive_color contrastive_jit_flip cutmix decay dynamic_minibatch ema_alpha eps equidistant_point
    exposure flip gamma gaussian_noise hue label_smooth_eps learning_rate learning_rate_min loss_scale max_batches
    max_chart_loss max_crop max_epochs max_ratio min_crop min_ratio mixup momentum mosaic mosaic_bound
    num_sigmas_reject_badlabels optimized_memory policy power random resize_step saturation scale scales seen
    seq_scales sequential_subdivisions sgdr_cycle sgdr_mult show_receptive_field step steps subdivisions track
    try_fix_nan unsupervised use_cuda_graph weights_reject_freq workspace_size_limit_MB center
""")

ANY_LAYER = _keys("""
    burnin_update clip dont_update dontsave learning_rate onlyforward smooth stopbackward stream train_only_bn
    wait_stream
""")

_HEAD = _keys("focal_loss jitter map max random resize")

BY_LAYER = {
    "convolutional": _keys("angle assisted_excitation dot grad_centr"),
    "cost": _keys("noobj ratio scale thresh type"),
    "crop": _keys("angle exposure flip saturation shift"),
    "dropout": _keys("dropblock dropblock_size_abs dropblock_size_rel probability"),
    "region": _HEAD
    | _keys("absolute bias_match class_scale coord_scale mask_scale noobject_scale object_scale rescore thresh"),
    "softmax": _keys("noloss"),
    "yolo": _HEAD
    | _keys("""
        beta1 beta_nms cls_normalizer counters_per_class delta_normalizer dets_for_show dets_for_track embedding_layer
        ignore_thresh iou_loss iou_normalizer iou_thresh iou_thresh_kind label_smooth_eps max_delta obj_normalizer
        objectness_smooth show_details sim_thresh track_ciou_norm track_history_size truth_thresh uc_normalizer
    """),
}
