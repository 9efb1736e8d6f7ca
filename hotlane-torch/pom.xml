<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.hotlane</groupId>
    <artifactId>hotlane-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>hotlane-torch</artifactId>
  <description>The Java side of the PyTorch bridge. It ships only inside the Python package</description>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.hotlane</groupId>
      <artifactId>hotlane-core</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
