"""A map estimated afresh, which shows that the measurements that it stores are whole."""

from dataclasses import replace

from geodp.inference.estimators import estimate, estimate_profiles
from geodp.inference.masking import masked_again


def reestimate(release):
    manifest = release.manifest
    trees = [estimate(each, manifest.lattice) for each in release.measurements]
    if release.mask:
        trees = masked_again(release, trees)
    profiles = estimate_profiles(release.measurements[0], trees[0])
    return replace(release, estimates=trees, profiles=profiles).scaled(manifest.scale_up)
